//! Where an interpreter keeps the rest of itself.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use stockade_sandbox::{Access, Exclusion, PathRule, is_always_readable};
use stockade_store::file;

use crate::guarded::GuardedPaths;
use crate::links;

const KNOWN: &[&str] = &[
    "node", "nodejs", "python", "pypy", "ruby", "perl", "php", "java", "bun", "deno", "bash", "sh",
];

/// `python3.12` and `python3.13t` are `python`.
pub(crate) fn family(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    let stem = name.split(|c: char| c.is_ascii_digit()).next()?;
    KNOWN.iter().copied().find(|known| *known == stem)
}

pub(crate) fn is_known(path: &Path) -> bool {
    family(path).is_some()
}

/// The folders that the program `invoked`, whose real path is `real`, needs besides itself.
pub(crate) fn installation(
    invoked: &Path,
    real: &Path,
    guarded_paths: &GuardedPaths,
) -> Vec<PathRule> {
    let mut folders = homebrew(real);
    if let Some(family) = family(real) {
        // A virtual environment's Python is a link, and finds its packages from where that is.
        folders.extend(
            prefix(invoked).map(|root| environment(root, guarded_paths)).unwrap_or_default(),
        );
        match prefix(real) {
            _ if is_always_readable(real) => folders.extend(debian_python_settings(real)),
            Some(prefix) if is_shared(prefix, guarded_paths) => {
                folders.extend(libraries(prefix, family))
            }
            Some(prefix) if is_version_folder(prefix, family) => folders.push(prefix.to_owned()),
            _ => {}
        }
    }
    let exists_as_named =
        |folder: &PathBuf| folder.canonicalize().is_ok_and(|real| real == *folder);
    let without_logins = |folder: PathBuf| PathRule {
        except: ["etc/npmrc", "pip.conf", ".condarc"]
            .map(|f| Exclusion::Tree(folder.join(f)))
            .into(),
        ..PathRule::new(folder, Access::Read)
    };
    folders.into_iter().filter(exists_as_named).map(without_logins).collect()
}

/// Only its code, and by no link that an addon could have planted: a script chooses its own
/// `#!` line, and an environment can share its folder with a whole project.
fn environment(root: &Path, guarded_paths: &GuardedPaths) -> Vec<PathBuf> {
    let traced = links::trace(root)
        .ok()
        .filter(|to| to.links.iter().all(|link| links::is_fixed(link, guarded_paths)));
    let root = traced
        .map(|to| to.real)
        .filter(|root| root.join("pyvenv.cfg").is_file() && !is_shared(root, guarded_paths));
    let parts = ["pyvenv.cfg", "bin", "lib", "lib64", "include", "share"];
    root.iter().flat_map(|root| parts.map(|part| root.join(part))).collect()
}

fn prefix(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with("bin"))?.parent()
}

/// A prefix that holds much else besides an interpreter.
fn is_shared(prefix: &Path, guarded_paths: &GuardedPaths) -> bool {
    let in_home =
        prefix.parent().is_some_and(|parent| guarded_paths.homes.iter().any(|home| home == parent));
    let is_general =
        [".local", ".cargo", ".config", ".bun", ".deno"].iter().any(|n| prefix.ends_with(n));
    guarded_paths.is_home_or_above(prefix)
        || in_home && is_general
        || prefix.components().count() <= 2
}

fn is_version_folder(prefix: &Path, family: &str) -> bool {
    let name = prefix.file_name().unwrap_or_default().to_string_lossy();
    name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && name.contains('.')
        || !libraries(prefix, family).is_empty()
        || prefix.join("include").join(family).is_dir()
        || family == "java" && prefix.join("release").is_file()
}

/// Its own entries in `lib`, such as `python3.12`, `libpython3.12.so` and `node_modules`.
fn libraries(prefix: &Path, family: &str) -> Vec<PathBuf> {
    let is_its_own = |entry: &PathBuf| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix("lib").unwrap_or(&name).starts_with(family)
    };
    file::entries(&prefix.join("lib")).into_iter().filter(is_its_own).collect()
}

/// Homebrew's programs load libraries from other formulae, and even its own loader.
fn homebrew(real: &Path) -> Vec<PathBuf> {
    let cellar = real.ancestors().find(|folder| folder.file_name() == Some(OsStr::new("Cellar")));
    let Some(root) = cellar.and_then(Path::parent) else { return Vec::new() };
    let parts = ["Cellar", "opt", "lib", "etc/openssl@3", "etc/ca-certificates", "etc/ld.so.cache"];
    parts.map(|part| root.join(part)).into()
}

/// Debian links `sitecustomize.py` into `/etc/python3.N`.
fn debian_python_settings(real: &Path) -> Option<PathBuf> {
    (family(real)? == "python")
        .then(|| Path::new("/etc").join(real.file_name().unwrap_or_default()))
}
