//! What runtimes try as a matter of course, and do without.

use std::path::Path;

use stockade_sandbox::{PathAction, PathDenial};

/// With all that is below them.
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

/// Looked for in each folder above the code, and above the working directory.
const SOUGHT_UPWARDS: &[&str] = &["package.json", "pyvenv.cfg"];

pub(super) fn is_harmless(PathDenial { act, path }: &PathDenial) -> bool {
    let is_a_process = |path: &Path| {
        path.strip_prefix("/proc")
            .is_ok_and(|rest| rest.to_string_lossy().starts_with(|c: char| c.is_ascii_digit()))
    };
    match act {
        PathAction::Read if SOUGHT_UPWARDS.iter().any(|name| path.ends_with(name)) => true,
        PathAction::Create if path.iter().any(|part| part == "__pycache__") => true,
        PathAction::Read | PathAction::Write | PathAction::Create => {
            PROBED.iter().any(|probed| path.starts_with(probed)) && !is_a_process(path)
        }
        PathAction::Execute | PathAction::Reopen => false,
    }
}
