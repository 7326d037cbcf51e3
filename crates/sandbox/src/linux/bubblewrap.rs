//! Runs `bwrap`, which replaces Landlock on a kernel that has none by showing the program only
//! the allowed paths.
//!
//! Inside the new namespaces, `bwrap` starts this executable again to install the usual seccomp
//! filter. That process is made the first of the PID namespace. If `bwrap` kept a first process
//! there, without the filter, the program could take the process over through `/proc`.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;

use rustix::io::{FdFlags, fcntl_setfd};

use super::bubblewrap_mounts::Mounts;
use super::descriptors::descriptor_path;
use crate::Access;

/// The argument that tells this executable that it runs inside `bwrap`. The next argument is the
/// number of the socket to the keeper.
pub(super) const INSIDE_FLAG: &str = "--stockade-inside";

/// The places to look for `bwrap`. PATH is not searched, because an addon may have written a
/// false `bwrap` to a folder on PATH.
const TRUSTED_PATHS: &[&str] =
    &["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
const ISOLATION_OPTIONS: &[&str] = &[
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--as-pid-1",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
];
const NEW_PROC_AND_DEV: &[&str] = &["--proc", "/proc", "--dev", "/dev"];

/// Returns whether `bwrap` can confine a program on this machine. The first call runs `bwrap`.
pub(crate) fn works() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    if let Some(works) = WORKS.get() {
        return *works;
    }
    let works = match (!is_turned_off()).then(run_probe) {
        // A shortage says nothing about `bwrap`. A yes can only make this launch fail, while a no
        // could let it run unconfined.
        Some(Err(error)) if is_shortage(&error) => return true,
        Some(Ok(status)) => status.success(),
        Some(Err(_)) | None => false,
    };
    *WORKS.get_or_init(|| works)
}

fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EAGAIN))
}

fn is_turned_off() -> bool {
    std::env::var_os("STOCKADE_BWRAP").is_some_and(|value| value == "off")
}

/// Runs an empty shell command under the whole set-up. A smaller test would not do, because some
/// systems let a process create a namespace and then refuse the mounts in the namespace.
fn run_probe() -> io::Result<ExitStatus> {
    command()?
        .args(["--ro-bind-fd", "0", "/"])
        .args(NEW_PROC_AND_DEV)
        .args(["/bin/sh", "-c", ":"])
        .stdin(File::open("/")?)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
}

/// Replaces the calling process with `bwrap`, which passes `keeper` on to the process inside.
pub(super) fn execute(
    mounts: &Mounts,
    cwd: &Path,
    keeper: BorrowedFd<'_>,
) -> io::Result<Infallible> {
    let mut bwrap = command()?;
    bwrap.args(NEW_PROC_AND_DEV);
    for link in &mounts.links {
        bwrap.arg("--symlink").arg(fs::read_link(link)?).arg(link);
    }
    for bind in &mounts.binds {
        let option = match bind.access {
            Access::Read => "--ro-bind-fd",
            Access::Write => "--bind-fd",
        };
        keep_open_across_exec(&bind.handle)?;
        bwrap.arg(option).arg(bind.handle.as_raw_fd().to_string()).arg(&bind.path);
    }
    if !mounts.shows(cwd) {
        bwrap.arg("--dir").arg(cwd);
    }
    bwrap.args(["--remount-ro", "/", "--chdir", "/"]);

    let this_executable = File::open("/proc/self/exe")?;
    keep_open_across_exec(&this_executable)?;
    keep_open_across_exec(keeper)?;
    bwrap.arg(descriptor_path(&this_executable));
    bwrap.arg(INSIDE_FLAG).arg(keeper.as_raw_fd().to_string());
    Err(bwrap.exec())
}

pub(super) fn command() -> io::Result<Command> {
    let Some(path) = TRUSTED_PATHS.iter().find(|path| Path::new(path).exists()) else {
        return Err(io::ErrorKind::NotFound.into());
    };
    let mut command = Command::new(path);
    command.env_clear().args(ISOLATION_OPTIONS);
    Ok(command)
}

pub(super) fn keep_open_across_exec(descriptor: impl AsFd) -> rustix::io::Result<()> {
    fcntl_setfd(descriptor, FdFlags::empty())
}
