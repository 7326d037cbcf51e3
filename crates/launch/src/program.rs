//! Finds the file that a command means, and the interpreter that runs it.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use stockade_manifest::runner::program_name;
use stockade_store::file;

use crate::{Error, UserContext, interpreter};

/// As much of a `#!` line as the kernel reads.
const LONGEST_SHEBANG: u64 = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// Absolute, with its links kept: a program may go by the name that it is called.
    pub file: PathBuf,
    pub interpreter: Option<PathBuf>,
    pub interpreter_args: Vec<String>,
    /// Whether the interpreter could be another next time: PATH changes, and so can a script.
    pub is_unsettled: bool,
}

impl Program {
    /// `command` is a name to look for in PATH, or a path from `folder`.
    pub fn find(
        user: &UserContext,
        command: &Path,
        folder: &Path,
        interpreter: Option<PathBuf>,
    ) -> Result<Self, Error> {
        let file = locate(user, command, folder)?;
        let not_runnable = |source| Error::NotRunnable { path: file.clone(), source };
        if interpreter.is_none() && !is_executable(&file) {
            return Err(not_runnable(io::ErrorKind::PermissionDenied.into()));
        }
        let mut words = shebang(&file).into_iter();
        let named = words.next();
        let is_unsettled = named
            .as_ref()
            .is_some_and(|named| !stockade_sandbox::is_always_readable(named.as_ref()));
        let interpreter = interpreter.or(named.map(PathBuf::from));
        let interpreter = interpreter.map(|path| locate(user, &path, folder)).transpose()?;
        Ok(Self { file, interpreter, interpreter_args: words.collect(), is_unsettled })
    }

    /// What to execute, and the words that go before the command's arguments.
    pub(crate) fn argv(&self) -> Vec<OsString> {
        let interpreter = self.interpreter.iter().map(Into::into);
        let options = self.interpreter_args.iter().map(Into::into);
        interpreter.chain(options).chain([self.file.clone().into()]).collect()
    }
}

/// The program of that name on the user's PATH, past any version manager's shim.
pub fn on_path(user: &UserContext, name: &str) -> Result<PathBuf, Error> {
    locate(user, Path::new(name), Path::new("/"))
}

fn locate(user: &UserContext, command: &Path, folder: &Path) -> Result<PathBuf, Error> {
    let not_found = || Error::NotFound(command.display().to_string());
    let search_path = user.search_path();
    let candidates: Vec<PathBuf> = if command.as_os_str().as_encoded_bytes().contains(&b'/') {
        vec![folder.join(command).components().collect()]
            .into_iter()
            .filter(|p: &PathBuf| p.exists())
            .collect()
    } else {
        search_path.iter().map(|folder| folder.join(command)).filter(|p| is_executable(p)).collect()
    };
    let mut failure = not_found();
    for candidate in candidates {
        // Only a shim on the user's own PATH is run: a manifest can name any file.
        let is_shim = candidate.parent().is_some_and(|folder| {
            let manages = folder.ends_with("shims") || folder.ends_with(".volta/bin");
            manages && search_path.iter().any(|searched| searched == folder)
        });
        if !is_shim {
            return Ok(candidate);
        }
        match behind_shim(user, &candidate) {
            Some(real) => return Ok(real),
            None => failure = Error::BrokenShim(candidate),
        }
    }
    Err(failure)
}

/// A shim needs the user's whole home, so it is asked once, outside the sandbox, what it runs.
fn behind_shim(user: &UserContext, shim: &Path) -> Option<PathBuf> {
    match interpreter::family(shim) {
        Some("python" | "pypy") => {
            ask(user, shim, &["-I", "-c", "import sys; print(sys.executable)"])
        }
        Some("node" | "nodejs") => ask(user, shim, &["-p", "process.execPath"]),
        _ => {
            let (root, name) = (shim.parent()?.parent()?, shim.file_name()?.to_str()?);
            let manager = root.file_name()?.to_str()?.trim_start_matches('.');
            let own = Some(root.join("bin").join(manager)).filter(|own| is_executable(own));
            let on_path =
                || user.search_path().iter().map(|f| f.join(manager)).find(|p| is_executable(p));
            ask(user, &own.or_else(on_path)?, &["which", name])
        }
    }
}

/// Runs one of the user's own tools, which prints a program's path. It starts in `/`, where no
/// project's version file can send it to a program that an addon wrote.
pub fn ask(user: &UserContext, tool: &Path, args: &[&str]) -> Option<PathBuf> {
    let mut command = Command::new(tool);
    command.args(args).env_clear().envs(&user.env).current_dir("/").stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    let path = PathBuf::from(OsString::from_vec(output.stdout.trim_ascii().to_vec()));
    (path.is_absolute() && is_executable(&path)).then_some(path)
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn shebang_line(path: &Path) -> String {
    let mut start = Vec::new();
    let _ = file::open_regular(path).and_then(|f| f.take(LONGEST_SHEBANG).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let first_line = start.trim_start_matches('\u{FEFF}').lines().next().unwrap_or_default();
    first_line.strip_prefix("#!").unwrap_or_default().trim().to_owned()
}

/// What the kernel starts for a script, which may be `env`.
pub(crate) fn named_interpreter(path: &Path) -> Option<String> {
    shebang_line(path).split_whitespace().next().map(str::to_owned)
}

/// The interpreter and options of a `#!` line, past `env`. Empty for any other file.
pub(crate) fn shebang(path: &Path) -> Vec<String> {
    let line = &shebang_line(path);
    let (program, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let through_env = shlex::split(rest.trim().trim_start_matches("-S")).filter(|words| {
        let is_plain = |name: &String| !name.starts_with('-') && !name.contains('=');
        program_name(program) == "env" && words.first().is_some_and(is_plain)
    });
    let as_the_kernel_would = [program, rest.trim()].into_iter().filter(|word| !word.is_empty());
    through_env.unwrap_or_else(|| as_the_kernel_would.map(str::to_owned).collect())
}

/// Whether the file is a native executable.
pub fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    file::open_regular(path).and_then(|mut f| f.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}
