//! What every confined program may read: the system's programs, libraries and certificates.
//! The baseline never includes all of `/etc`, `/usr`, `/dev` or `/proc`, which hold keys, logins
//! and other processes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Network;

/// The folders that hold the system's programs, and the files that the programs load.
pub const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/opt", "/boot", "/nix", "/snap"];

pub(super) const READABLE: &[&str] = &[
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
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/sys/devices/system/cpu",
];

/// A folder that holds only links. Landlock follows links without a rule, but `bwrap` has to
/// mount the folder.
pub(super) const ALTERNATIVES_FOLDER: &str = "/etc/alternatives";

/// The devices that every confined program may read and write.
pub(super) const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Returns the paths that the program needs in order to resolve names. For a relayed program
/// `/etc/hosts` stays closed, so the names in that file do not resolve.
pub(super) fn resolver_paths(network: Network) -> Vec<PathBuf> {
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
    READABLE.iter().any(|readable| path.starts_with(readable))
}
