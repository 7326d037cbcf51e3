//! Where an interpreter keeps the rest of itself.
//!
//! A program's *prefix* is the folder that holds its `bin`, such as `/usr/local` or
//! `~/.nvm/versions/node/v22.1.0`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use stockade_policy::interpreter::family;
use stockade_sandbox::{Access, Exclusion, PathRule, is_always_readable};
use stockade_store::file;

use crate::guarded::GuardedPaths;
use crate::links::trace;

/// The files in a prefix that may hold a package registry's login.
const LOGIN_FILES: &[&str] = &["etc/npmrc", "pip.conf", ".condarc"];
/// The prefixes in a home folder that hold much else besides an interpreter.
const SHARED_PREFIXES_IN_HOME: &[&str] = &[".local", ".cargo", ".config", ".bun", ".deno"];
const VIRTUAL_ENVIRONMENT_PARTS: &[&str] =
    &["pyvenv.cfg", "bin", "lib", "lib64", "include", "share"];
/// The rest of `etc/openssl@3` is where OpenSSL keeps private keys.
const HOMEBREW_PARTS: &[&str] = &[
    "Cellar",
    "opt",
    "lib",
    "etc/ca-certificates",
    "etc/ld.so.cache",
    "etc/openssl@3/cert.pem",
    "etc/openssl@3/certs",
    "etc/openssl@3/openssl.cnf",
];

pub(crate) fn is_known(path: &Path) -> bool {
    family(path).is_some()
}

/// Whether an interpreter has the rest of an installation around it.
pub(crate) fn is_in_installation(real: &Path) -> bool {
    match (prefix_of(real), family(real)) {
        (Some(prefix), Some(family)) => {
            is_installation_of(prefix, family) || prefix.ends_with(format!(".{family}"))
        }
        _ => false,
    }
}

/// Makes the rules for the files that a program needs besides itself. `invoked` is the path by
/// which the program is started, and `real` is its real path.
pub(crate) fn installation(
    invoked: &Path,
    real: &Path,
    guarded_paths: &GuardedPaths,
) -> Vec<PathRule> {
    let mut paths = homebrew_paths(real);
    if let Some(family) = family(real) {
        paths.extend(virtual_environment_paths(invoked, guarded_paths));
        paths.extend(runtime_paths(real, family, guarded_paths));
    }
    // A link among these could lead anywhere, so only real paths are kept.
    paths.retain(|path| path.canonicalize().is_ok_and(|real| real == *path));
    paths.into_iter().map(readable_without_logins).collect()
}

fn readable_without_logins(path: PathBuf) -> PathRule {
    let exclusions = LOGIN_FILES.iter().map(|file| Exclusion::Tree(path.join(file))).collect();
    PathRule { path, access: Access::Read, exclusions }
}

/// The interpreter's own libraries and settings.
fn runtime_paths(real: &Path, family: &str, guarded_paths: &GuardedPaths) -> Vec<PathBuf> {
    if is_always_readable(real) {
        return system_settings(real, family);
    }
    let Some(prefix) = prefix_of(real) else { return Vec::new() };
    if is_shared(prefix, guarded_paths) {
        libraries(prefix, family)
    } else if is_installation_of(prefix, family) {
        vec![prefix.to_owned()]
    } else {
        Vec::new()
    }
}

/// The code of the Python virtual environment that `invoked` is in, if there is one.
///
/// An environment's `python` is a link, and Python finds the packages from where that link is. Only
/// the parts that hold code are listed, since an environment can share its folder with a project.
fn virtual_environment_paths(invoked: &Path, guarded_paths: &GuardedPaths) -> Vec<PathBuf> {
    let Some(prefix) = prefix_of(invoked) else { return Vec::new() };
    let Ok(traced) = trace(prefix) else { return Vec::new() };
    // A script chooses its own `#!` line, which could lead through a link that an addon made.
    if traced.untrusted_link(guarded_paths).is_some() {
        return Vec::new();
    }
    let root = traced.real;
    if !root.join("pyvenv.cfg").is_file() || is_shared(&root, guarded_paths) {
        return Vec::new();
    }
    VIRTUAL_ENVIRONMENT_PARTS.iter().map(|part| root.join(part)).collect()
}

fn prefix_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with("bin"))?.parent()
}

/// Whether the prefix holds much else besides an interpreter, and so must not be readable whole.
fn is_shared(prefix: &Path, guarded_paths: &GuardedPaths) -> bool {
    let is_shared_in_home = prefix.parent().is_some_and(|parent| guarded_paths.is_home(parent))
        && SHARED_PREFIXES_IN_HOME.iter().any(|name| prefix.ends_with(name));
    // `/opt` has two components, of which the root is the first.
    let is_top_level = prefix.components().count() <= 2;
    guarded_paths.is_home_or_above(prefix) || is_shared_in_home || is_top_level
}

/// Whether the prefix looks like an installation of this interpreter, and not like some project
/// that happens to have a `bin`.
fn is_installation_of(prefix: &Path, family: &str) -> bool {
    let name = prefix.file_name().unwrap_or_default().to_string_lossy();
    let is_named_after_version =
        name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
            && name.contains('.');
    is_named_after_version
        || !libraries(prefix, family).is_empty()
        || prefix.join("include").join(family).is_dir()
        || (family == "java" && prefix.join("release").is_file())
}

/// The interpreter's entries in `lib`, such as `python3.12`, `libpython3.12.so` or `node_modules`.
fn libraries(prefix: &Path, family: &str) -> Vec<PathBuf> {
    let belongs_to_family = |entry: &PathBuf| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix("lib").unwrap_or(&name).starts_with(family)
    };
    file::entries(&prefix.join("lib")).into_iter().filter(belongs_to_family).collect()
}

/// The shared parts of Homebrew, if it installed the program. Such a program loads libraries from
/// other formulae, and even uses Homebrew's own loader.
fn homebrew_paths(real: &Path) -> Vec<PathBuf> {
    let cellar = real.ancestors().find(|folder| folder.file_name() == Some(OsStr::new("Cellar")));
    let Some(root) = cellar.and_then(Path::parent) else { return Vec::new() };
    HOMEBREW_PARTS.iter().map(|part| root.join(part)).collect()
}

/// What one of the system's own interpreters needs in `/etc`. Debian's `sitecustomize.py` is a link
/// into `/etc/python3.N`.
fn system_settings(real: &Path, family: &str) -> Vec<PathBuf> {
    match real.file_name() {
        Some(name) if family == "python" => vec![Path::new("/etc").join(name)],
        _ => Vec::new(),
    }
}
