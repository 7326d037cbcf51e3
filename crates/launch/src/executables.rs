//! The files that `enforce_exec` lets a process execute.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_permissions::Exec;
use stockade_store::file;

use crate::elf::{Linking, linking};
use crate::program::Program;
use crate::shebang::Shebang;

/// How much of a program is read to find its loader. A tool that rewrites the loader's path may put
/// the path anywhere in the file, but seldom beyond this.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Lists the real paths of the command, of the programs that `exec` names, and of every interpreter
/// and loader that starting one of those takes. `search_path` is the PATH that the process gets.
pub(crate) fn allowed(exec: &Exec, program: &Program, search_path: &OsStr) -> Vec<OsString> {
    let mut pending = Vec::new();
    if let Some(interpreter) = &program.interpreter {
        pending.push(interpreter.clone());
    }
    pending.push(program.file.clone());
    if let Exec::Only(names) = exec {
        for name in names {
            pending.extend(find_all(name, search_path));
        }
    }
    let mut allowed = Vec::new();
    while let Some(path) = pending.pop() {
        let real = file::resolve(&path);
        if !allowed.contains(&real) {
            pending.extend(needed_to_start(&real, search_path));
            allowed.push(real);
        }
    }
    allowed.into_iter().map(PathBuf::into_os_string).collect()
}

/// The files that are executed in order to start this one.
fn needed_to_start(program: &Path, search_path: &OsStr) -> Vec<PathBuf> {
    let mut needed = Vec::new();
    if let Some(shebang) = Shebang::of_file(program) {
        // With `#!/usr/bin/env node`, both `env` and `node` are executed.
        needed.extend(find_all(shebang.first_word(), search_path));
        if let Some(interpreter) = shebang.command().first() {
            needed.extend(find_all(interpreter, search_path));
        }
    }
    if let Some(loader) = loader_of(program) {
        needed.push(loader);
    }
    needed
}

/// Finds every file of this name on the search path. An absolute path finds itself.
fn find_all(name: &str, search_path: &OsStr) -> Vec<PathBuf> {
    let candidates = std::env::split_paths(search_path).map(|folder| folder.join(name));
    candidates.filter(|path| path.is_file()).collect()
}

fn loader_of(program: &Path) -> Option<PathBuf> {
    let mut header = Vec::new();
    file::open_regular(program).ok()?.take(MAX_HEADER_BYTES).read_to_end(&mut header).ok()?;
    match linking(&header)? {
        Linking::Dynamic { loader } => loader.map(Path::to_owned),
        Linking::Static => None,
    }
}
