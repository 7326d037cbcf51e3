//! Where Stockade's own program is, and whether it will still be there next month.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use stockade_store::file;

use crate::UserContext;

const NAME: &str = "stockade";
/// Linux adds this to the path of a running program whose file was replaced or deleted.
const DELETED_SUFFIX: &str = " (deleted)";
/// The caches of npx, pnpm dlx, Bun, Homebrew and others. Bun and Yarn also use TMPDIR.
const CACHE_NAMES: &[&str] = &["_npx", "dlx", ".cache", "cache", "Caches"];
const CACHE_VARIABLES: &[&str] = &["TMPDIR", "XDG_CACHE_HOME", "UV_CACHE_DIR"];
const TEMPORARY_FOLDERS: &[&str] = &["/tmp", "/var/tmp"];
/// Cargo, uv and pipx mark their caches with this file, wherever those are.
const CACHE_TAG: &str = "CACHEDIR.TAG";
/// Folders that hold versions whose names need not have a dot, as in `installs/node/22` and
/// `.nvm/current`.
const VERSIONED_NAMES: &[&str] =
    &["Cellar", ".fnm", ".nodebrew", ".nvm", "nvm", "fnm", "fnm_multishells", "installs"];
const VERSIONED_FOLDERS: &[&str] = &["/nix/store", "/gnu/store"];

/// The real path that this program was started from. After an upgrade, another file may be there.
pub fn running() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let former = path.to_str().and_then(|text| text.strip_suffix(DELETED_SUFFIX));
    Ok(file::resolve(former.map_or(path.as_path(), Path::new)))
}

/// Opens the program that is running. On Linux that works even after an upgrade.
pub fn open_running() -> io::Result<File> {
    if cfg!(target_os = "linux") { File::open("/proc/self/exe") } else { File::open(running()?) }
}

/// The path that a client's entry gets: one that outlasts upgrades and cleaned caches or, if this
/// program has none, that of the store's copy.
pub fn for_clients(user: &UserContext) -> PathBuf {
    lasting_path(user).unwrap_or_else(|| user.store.program_copy())
}

/// A link is preferred, because a package manager keeps it when an upgrade moves the binary.
fn lasting_path(user: &UserContext) -> Option<PathBuf> {
    let binary = running().ok()?;
    if is_in_cache(user, &binary) {
        return None;
    }
    let mut paths = Vec::from_iter(user.search_path().iter().map(|folder| folder.join(NAME)));
    paths.extend(path_as_typed());
    paths.extend(homebrew_prefix(&binary).map(|prefix| prefix.join("bin").join(NAME)));
    paths.push(binary.clone());
    let lasts = |path: &Path| !is_in_cache(user, path) && !is_versioned(user, path);
    paths.into_iter().find(|path| file::resolve(path) == binary && lasts(path))
}

/// The link through which this program was started, if the user gave its path.
fn path_as_typed() -> Option<PathBuf> {
    let typed = PathBuf::from(std::env::args_os().next()?);
    let folder = typed.parent().filter(|_| typed.ends_with(NAME))?;
    Some(folder.canonicalize().ok()?.join(NAME))
}

/// Finds `PREFIX` in `PREFIX/Cellar/stockade/VERSION/bin/stockade`.
pub fn homebrew_prefix(binary: &Path) -> Option<&Path> {
    binary.ancestors().find(|folder| folder.ends_with("Cellar/stockade"))?.ancestors().nth(2)
}

/// Whether the file is where a runner, a build or the system may delete it at any time.
pub fn is_in_cache(user: &UserContext, path: &Path) -> bool {
    let named = CACHE_VARIABLES.iter().filter_map(|name| user.variable(name)).map(Path::new);
    let places = named.chain(TEMPORARY_FOLDERS.iter().map(Path::new));
    let places = Vec::from_iter(places.map(file::resolve));
    telling_folders(user, path).any(|folder| {
        // uv tags every environment too, though only to keep it out of backups.
        let is_tagged = folder.join(CACHE_TAG).exists() && !is_python_environment(folder);
        is_tagged
            || CACHE_NAMES.iter().any(|name| folder.ends_with(name))
            || places.iter().any(|place| place == folder)
    })
}

/// Whether the path ends with an upgrade: of Stockade, of the Node or Python that it was installed
/// with, or of a project's dependencies.
fn is_versioned(user: &UserContext, path: &Path) -> bool {
    telling_folders(user, path).any(|folder| {
        let is_a_projects =
            folder.ends_with("node_modules") && !folder.ends_with("lib/node_modules");
        is_a_projects
            || is_named_for_a_version(folder)
            || VERSIONED_NAMES.iter().any(|name| folder.ends_with(name))
            || VERSIONED_FOLDERS.iter().any(|place| Path::new(place) == folder)
    })
}

/// As `v22.1.0` and `stockade-0.2.0` are.
fn is_named_for_a_version(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    name.windows(3).any(|three| matches!(three, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// The folders above a file, without those that hold the home too: a copy would go with them.
fn telling_folders<'a>(user: &'a UserContext, path: &'a Path) -> impl Iterator<Item = &'a Path> {
    path.ancestors().skip(1).filter(|folder| !user.home.starts_with(folder))
}

pub fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

/// Takes off PATH what `npx` or `uvx` has put there to run Stockade. An addon would otherwise be
/// tied to the Python in a cache, and a project's `node_modules` would supply `git` and `npm`.
pub(crate) fn forget_runners_path(user: &mut UserContext) {
    let Some(path) = user.variable("PATH") else { return };
    let Ok(binary) = running() else { return };
    let is_from_npm = binary.iter().any(|name| name == "node_modules");
    let environment = binary.ancestors().nth(2).filter(|folder| is_python_environment(folder));
    if !(is_from_npm || environment.is_some()) || !is_in_cache(user, &binary) {
        return;
    }
    let is_runners = |folder: &PathBuf| {
        if is_from_npm {
            folder.ends_with("node_modules/.bin")
        } else {
            file::resolve(folder).parent() == environment
        }
    };
    let kept = std::env::split_paths(path).filter(|folder| !is_runners(folder));
    if let Ok(path) = std::env::join_paths(kept) {
        user.env.insert("PATH".into(), path);
    }
}
