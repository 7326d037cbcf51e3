//! What every confined program may read: the system's programs, libraries and certificates.
//! The baseline never includes all of `/etc`, `/usr`, `/dev` or `/proc`, which hold keys, logins
//! and other processes.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Network;
use crate::layout::Layout;

/// The folders that hold the system's programs, and the files that the programs load.
pub const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/opt", "/boot", "/nix", "/snap"];

const READABLE: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/include",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/libexec",
    "/usr/local/include",
    "/usr/local/share",
    "/nix/store",
    "/etc/ld.so.cache",
    // The certificates are listed one by one, to leave out the `private` folders beside them.
    // Node does not start without `openssl.cnf`.
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/gnutls/config",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/pki/tls/openssl.d",
    // Programs find the following files with `stat`, and then treat a refused `open` as fatal.
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/locale.alias",
    "/etc/mime.types",
    "/etc/magic",
    "/etc/fonts",
    "/etc/services",
    "/etc/protocols",
    "/etc/os-release",
    "/etc/debian_version",
    "/etc/gitconfig",
    // An organisation's policy is no secret, and must also bind a Stockade that is itself confined.
    "/etc/stockade",
    "/etc/gitattributes",
    "/usr/local/etc/gitconfig",
    "/etc/shells",
    "/etc/inputrc",
    "/etc/terminfo",
    "/etc/bash.bashrc",
    "/etc/chromium",
    "/etc/chromium.d",
    "/etc/dotnet",
    "/opt/google/chrome",
    "/opt/microsoft/msedge",
    // Runtimes size their heaps and their pools of threads by these.
    "/sys/devices/system/cpu",
    "/sys/devices/system/node",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
];

/// The entries of `/etc` whose names end in a version or an architecture.
const READABLE_PREFIXES_IN_ETC: &[&str] = &["java", "ld-musl-", "python3"];

/// What a tree without a `/proc` of its own may read in the host's.
const READABLE_IN_PROC: &[&str] = &[
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/swaps",
    "/proc/sys/fs/inotify",
    "/proc/sys/kernel/osrelease",
    "/proc/sys/net/core/somaxconn",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/proc/vmstat",
];

/// A folder that holds only links. Landlock follows links without a rule, but `bwrap` has to
/// mount the folder.
pub(super) const ALTERNATIVES_FOLDER: &str = "/etc/alternatives";

/// The devices that every confined program may read and write. The last two lead only to terminals
/// that the tree has made, since it does not share the user's session.
pub(super) const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/tty",
];

/// Returns the system's paths that a program with this network and this layout may read.
pub(super) fn readable_paths(network: Network, layout: Layout) -> Vec<PathBuf> {
    let mut paths: Vec<_> = READABLE.iter().map(PathBuf::from).collect();
    let in_etc = fs::read_dir("/etc").into_iter().flatten().flatten();
    let names = in_etc.map(|entry| entry.file_name()).filter(|name| has_readable_prefix(name));
    paths.extend(names.map(|name| Path::new("/etc").join(name)));
    paths.extend(resolver_paths(network));
    if layout.has_namespaces {
        paths.push("/proc".into());
    } else {
        paths.extend(READABLE_IN_PROC.iter().map(PathBuf::from));
    }
    if layout.own_network {
        // A mount has replaced the host's file.
        paths.push("/etc/hosts".into());
    }
    paths
}

fn has_readable_prefix(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    READABLE_PREFIXES_IN_ETC.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Returns the paths that the program needs in order to resolve names. For a relayed program
/// `/etc/hosts` stays closed, so the names in that file do not resolve.
fn resolver_paths(network: Network) -> Vec<PathBuf> {
    let files: &[&str] = match network {
        Network::None => return Vec::new(),
        Network::Relayed => &["/etc/resolv.conf"],
        Network::Full => &["/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf"],
    };
    let mut paths: Vec<_> = files.iter().map(PathBuf::from).collect();
    // A resolver daemon replaces its file below `/run`, and a rule for the file would stay with
    // the previous inode. The daemon's whole folder is therefore readable.
    if let Ok(target) = fs::canonicalize("/etc/resolv.conf")
        && let Some(folder) = target.parent()
        && folder.starts_with("/run")
        && folder != "/run"
    {
        paths.push(folder.to_owned());
    }
    paths
}

pub fn is_always_readable(path: &Path) -> bool {
    let name_in_etc = path.strip_prefix("/etc").ok().and_then(|rest| rest.iter().next());
    name_in_etc.is_some_and(has_readable_prefix)
        || READABLE.iter().chain(READABLE_IN_PROC).any(|readable| path.starts_with(readable))
}

/// Returns whether a folder is, holds or lies in something that every program may read.
pub(super) fn overlaps(folder: &Path) -> bool {
    is_always_readable(folder) || READABLE.iter().any(|path| Path::new(path).starts_with(folder))
}
