//! The accesses that runtimes try as a matter of course, and can do without. These are
//! reported only when a failure names them.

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
    "/var/lib/dbus/machine-id",
];

/// Browsers watch these folders, to learn when the resolver's settings are replaced.
const WATCHED_FOLDERS: &[&str] = &["/", "/etc"];

/// Parts of the paths of the sockets that the C library, loggers and browsers try.
const PROBED_SOCKETS: &[&str] = &[
    "/nscd/",
    "/dev/log",
    "/syslog",
    "/systemd/journal/",
    "/systemd/userdb/",
    "/systemd/resolve/",
    "/sss/pipes/",
    "/avahi-daemon/",
    "/dbus",
    "/at-spi/",
];

/// Parts of the names of hosts that programs report to, or ask for updates, beside their work.
const INCIDENTAL_HOSTS: &[&str] = &[
    "amplitude",
    "analytics",
    "applicationinsights",
    "bugsnag",
    "clients2.google",
    "datadoghq",
    "events.data.microsoft",
    "gofastmcp",
    "metrics",
    "mixpanel",
    "play.googleapis",
    "posthog",
    "pypi.org",
    "registry.npmjs",
    "scarf.sh",
    "segment.",
    "sentry",
    "services.visualstudio",
    "statsig",
    "telemetry",
    "tracking",
    "update",
    "usage",
];

/// Files that runtimes look for in each folder above the code and above the working directory.
const SOUGHT_UPWARDS: &[&str] = &["package.json", "pyvenv.cfg"];

pub(super) fn is_harmless(denial: &PathDenial) -> bool {
    let path = &denial.path;
    match denial.action {
        PathAction::Read => is_sought_upwards(path) || is_watched(path) || is_probed(path),
        PathAction::Create => is_python_cache(path) || is_probed(path),
        PathAction::Write => is_probed(path),
        PathAction::Execute | PathAction::Reopen => false,
    }
}

pub(super) fn is_probed_socket(path: &Path) -> bool {
    let is_session_bus = path.starts_with("/run/user") && path.ends_with("bus");
    let text = path.to_string_lossy();
    is_session_bus || PROBED_SOCKETS.iter().any(|part| text.contains(part))
}

/// Whether a program would look this host up whatever it was asked to do.
pub(super) fn is_incidental_host(name: &str) -> bool {
    is_this_machine(name) || INCIDENTAL_HOSTS.iter().any(|part| name.contains(part))
}

/// git and others look the machine's own name up, only to learn its domain.
pub(super) fn is_this_machine(name: &str) -> bool {
    let system = rustix::system::uname();
    let own_name = system.nodename().to_string_lossy().to_ascii_lowercase();
    name == own_name || name.strip_suffix(".local") == Some(&own_name)
}

fn is_sought_upwards(path: &Path) -> bool {
    SOUGHT_UPWARDS.iter().any(|name| path.ends_with(name))
}

fn is_watched(path: &Path) -> bool {
    WATCHED_FOLDERS.iter().any(|folder| path == Path::new(folder))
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
