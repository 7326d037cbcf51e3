//! The files that `enforce_exec` lets a process execute.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_permissions::Exec;
use stockade_store::file;

use crate::elf::{Linking, linking};
use crate::program::{Program, named_interpreter, shebang};

/// Tools that rewrite a loader's name may put it anywhere, but seldom beyond this.
const HEADER_BYTES: u64 = 1 << 20;

/// The command and the listed programs, each with the `#!` lines and the loader that starting it
/// takes, as real paths. `search_path` is the PATH that the process gets.
pub(crate) fn allowed(exec: &Exec, program: &Program, search_path: &OsStr) -> Vec<OsString> {
    let find = |name: &str| -> Vec<PathBuf> {
        std::env::split_paths(search_path)
            .map(|folder| folder.join(name))
            .filter(|path| path.is_file())
            .collect()
    };
    let mut pending: Vec<_> = program.interpreter.iter().chain([&program.file]).cloned().collect();
    if let Exec::Only(names) = exec {
        pending.extend(names.iter().flat_map(|name| find(name)));
    }
    let mut allowed = Vec::new();
    while let Some(path) = pending.pop() {
        let real = file::resolve(&path);
        if !allowed.iter().any(|known| real == *known) {
            pending.extend(
                named_interpreter(&real)
                    .iter()
                    .chain(shebang(&real).first())
                    .flat_map(|name| find(name)),
            );
            pending.extend(loader(&real));
            allowed.push(real.into_os_string());
        }
    }
    allowed
}

fn loader(program: &Path) -> Option<PathBuf> {
    let mut header = Vec::new();
    file::open_regular(program).ok()?.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
    match linking(&header)? {
        Linking::Dynamic(loader) => loader.map(Path::to_owned),
        Linking::Static => None,
    }
}
