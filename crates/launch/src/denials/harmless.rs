//! The accesses that runtimes try as a matter of course, and can do without. These are not
//! reported.

use std::path::Path;

use stockade_sandbox::{PathAction, PathDenial};

/// Paths that runtimes probe, each with all that is below it.
const PROBED: &[&str] = &[
    "/dev/console",
    "/dev/tty",
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/inputrc",
    "/etc/ld.so.preload",
    "/etc/machine-id",
    "/etc/netsvc.conf",
    "/etc/resolv.conf",
    "/etc/selinux",
    "/etc/svc.conf",
    "/etc/terminfo",
    "/opt/pyca",
    "/proc",
    "/run/resolvconf",
    "/run/systemd/resolve",
    "/sys",
    "/var/cache/fontconfig",
];

/// Files that runtimes look for in each folder above the code and above the working directory.
const SOUGHT_UPWARDS: &[&str] = &["package.json", "pyvenv.cfg"];

pub(super) fn is_harmless(denial: &PathDenial) -> bool {
    let path = &denial.path;
    match denial.action {
        PathAction::Read => is_sought_upwards(path) || is_probed(path),
        PathAction::Create => is_python_cache(path) || is_probed(path),
        PathAction::Write => is_probed(path),
        PathAction::Execute | PathAction::Reopen => false,
    }
}

fn is_sought_upwards(path: &Path) -> bool {
    SOUGHT_UPWARDS.iter().any(|name| path.ends_with(name))
}

fn is_python_cache(path: &Path) -> bool {
    path.iter().any(|part| part == "__pycache__")
}

fn is_probed(path: &Path) -> bool {
    PROBED.iter().any(|probed| path.starts_with(probed)) && !belongs_to_process(path)
}

/// Whether the path is under `/proc/PID`, where another process's variables could be read.
fn belongs_to_process(path: &Path) -> bool {
    let Ok(rest) = path.strip_prefix("/proc") else { return false };
    rest.to_string_lossy().starts_with(|c: char| c.is_ascii_digit())
}
