//! What every confined program may read: the system's programs, libraries and certificates.
//! Never all of `/etc`, `/usr`, `/dev` or `/proc`, which hold keys, logins and other processes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Network;

/// The folders that hold the system's programs, and all that those load.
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
    // Certificates, without the `private` folders beside them. Node dies without `openssl.cnf`.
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
    // Programs that find these with `stat` treat a refused `open` as fatal.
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
    // An organisation's floor is no secret, and binds a Stockade that runs inside another.
    "/etc/stockade",
    "/etc/gitattributes",
    "/usr/local/etc/gitconfig",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/sys/devices/system/cpu",
];

/// It holds only links, which Landlock follows without a rule.
pub(super) const LINK_FARM: &str = "/etc/alternatives";

pub(super) const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// What name resolution reads. Under the relay `/etc/hosts` stays closed, and no name in it resolves.
pub(super) fn resolver_files(network: Network) -> Vec<PathBuf> {
    let names: &[&str] = match network {
        Network::None => return Vec::new(),
        Network::Relayed => &["resolv.conf"],
        Network::Full => &["resolv.conf", "hosts", "host.conf", "gai.conf"],
    };
    let mut files = Vec::from_iter(names.iter().map(|name| Path::new("/etc").join(name)));
    // A rule holds an inode, and resolver daemons replace their file, so grant their folder.
    let target = fs::canonicalize("/etc/resolv.conf").unwrap_or_default();
    let folder = target.parent().filter(|folder| folder.starts_with("/run") && *folder != "/run");
    files.extend(folder.map(Path::to_owned));
    files
}

pub fn is_always_readable(path: &Path) -> bool {
    READABLE.iter().any(|readable| path.starts_with(readable))
}
