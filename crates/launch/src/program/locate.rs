//! Looks for a program on the user's PATH.
//!
//! A version manager such as pyenv or Volta puts *shims* there: small programs that choose the real
//! one. A shim needs the user's whole home folder, so it cannot run confined. It is asked once,
//! outside the sandbox, which program it would run.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, UserContext, interpreter};

/// Finds the program of that name on the user's PATH, or the one behind a shim there.
pub fn on_path(user: &UserContext, name: &str) -> Result<PathBuf, Error> {
    locate(user, Path::new(name), Path::new("/"))
}

/// Finds a command as a shell would: relative to `folder` if it has a slash, and otherwise on PATH.
pub(super) fn locate(user: &UserContext, command: &Path, folder: &Path) -> Result<PathBuf, Error> {
    let search_path = user.search_path();
    let mut broken_shim = None;
    for candidate in candidates(command, folder, &search_path) {
        if !is_users_shim(&candidate, &search_path) {
            return Ok(candidate);
        }
        if let Some(real) = behind_shim(user, &candidate) {
            return Ok(real);
        }
        broken_shim = Some(candidate);
    }
    Err(match broken_shim {
        Some(shim) => Error::BrokenShim(shim),
        None => Error::NotFound(command.display().to_string()),
    })
}

fn candidates(command: &Path, folder: &Path, search_path: &[PathBuf]) -> Vec<PathBuf> {
    if command.as_os_str().as_encoded_bytes().contains(&b'/') {
        // Collecting the components removes each `.` and any doubled slash.
        let path: PathBuf = folder.join(command).components().collect();
        return if path.exists() { vec![path] } else { Vec::new() };
    }
    let on_path = search_path.iter().map(|folder| folder.join(command));
    on_path.filter(|path| is_executable(path)).collect()
}

/// Whether the program is a shim on the user's own PATH. No other shim may be run unconfined, since
/// a manifest can name any file.
fn is_users_shim(program: &Path, search_path: &[PathBuf]) -> bool {
    let Some(folder) = program.parent() else { return false };
    holds_shims(folder) && search_path.iter().any(|searched| searched == folder)
}

pub(crate) fn holds_shims(folder: &Path) -> bool {
    folder.ends_with("shims") || folder.ends_with(".volta/bin")
}

fn behind_shim(user: &UserContext, shim: &Path) -> Option<PathBuf> {
    match interpreter::family(shim) {
        Some("python" | "pypy") => {
            path_printed_by(user, shim, &["-I", "-c", "import sys; print(sys.executable)"])
        }
        Some("node" | "nodejs") => path_printed_by(user, shim, &["-p", "process.execPath"]),
        _ => {
            let manager = manager_of(user, shim)?;
            path_printed_by(user, &manager, &["which", shim.file_name()?.to_str()?])
        }
    }
}

/// Finds the version manager's own command. For `~/.rbenv/shims/ruby` that is `~/.rbenv/bin/rbenv`,
/// or else the `rbenv` on PATH.
fn manager_of(user: &UserContext, shim: &Path) -> Option<PathBuf> {
    let root = shim.parent()?.parent()?;
    let name = root.file_name()?.to_str()?.trim_start_matches('.');
    let folders = [root.join("bin")].into_iter().chain(user.search_path());
    folders.map(|folder| folder.join(name)).find(|path| is_executable(path))
}

/// Prepares one of the user's own tools to run unconfined.
///
/// The tool starts in `/`, so that no project's version file can lead it to a program that an addon
/// wrote.
pub fn users_tool(user: &UserContext, tool: &Path) -> Command {
    let mut command = Command::new(tool);
    let env = user.without_entry_variables().env;
    command.env_clear().envs(env).current_dir("/").stdin(Stdio::null());
    command
}

/// Runs one of the user's own tools, and returns the program whose path it prints.
pub fn path_printed_by(user: &UserContext, tool: &Path, args: &[&str]) -> Option<PathBuf> {
    let output = users_tool(user, tool).args(args).output().ok()?;
    if !output.status.success() {
        return None;
    }
    let path = PathBuf::from(OsString::from_vec(output.stdout.trim_ascii().to_vec()));
    (path.is_absolute() && is_executable(&path)).then_some(path)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    metadata.is_file() && metadata.permissions().mode() & 0o111 != 0
}
