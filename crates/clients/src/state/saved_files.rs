//! Tells what a server has saved in its HOME from caches, and from what Stockade put there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use stockade_store::file;

/// Relative to the HOME.
const NOT_STATE: &[&str] = &[
    ".stockade-links",
    ".gitconfig",
    ".config/git/config",
    ".npm",
    ".pki",
    ".local/share/pki",
    ".local/share/uv",
    ".local/share/fastmcp/version_cache.json",
];
const CACHE_NAMES: &[&str] =
    &[".cache", "Caches", "__pycache__", "node_modules", "node-compile-cache"];
/// A folder that has one of these files is a cache or a Python environment.
const CACHE_SIGNS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// What a HOME holds besides links and caches. The paths are relative to it.
#[derive(Default)]
struct Contents {
    saved: Vec<PathBuf>,
    /// Files and folders.
    empty: Vec<PathBuf>,
}

/// Lists the files with content, relative to `home`. A folder that cannot be listed is listed itself.
pub fn saved_files(home: &Path) -> Vec<PathBuf> {
    contents_of(home).saved
}

/// Lists the empty files and folders that share a top folder with a saved file. A git repository or
/// a database does not open without them.
pub fn empty_parts_of_state(home: &Path) -> Vec<PathBuf> {
    let Contents { saved, mut empty } = contents_of(home);
    let top_folders: BTreeSet<_> = saved.iter().map(|file| file.iter().next()).collect();
    empty.retain(|path| top_folders.contains(&path.iter().next()));
    empty
}

fn contents_of(home: &Path) -> Contents {
    let mut contents = Contents::default();
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let path = home.join(&relative);
        let is_cache = CACHE_NAMES.iter().any(|name| relative.ends_with(name));
        if is_cache || NOT_STATE.iter().any(|name| relative == Path::new(name)) {
            continue;
        }
        let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
        if metadata.is_file() && metadata.len() == 0 {
            contents.empty.push(relative);
        } else if metadata.is_file() && !is_set_aside(&relative) {
            contents.saved.push(relative);
        } else if metadata.is_dir() && (path == home || !has_sign_of_cache(&path)) {
            match file::try_entries(&path) {
                Ok(entries) if entries.is_empty() => contents.empty.push(relative),
                Ok(entries) => {
                    let names = entries.iter().filter_map(|entry| entry.file_name());
                    pending.extend(names.map(|name| relative.join(name)));
                }
                Err(_) => contents.saved.push(relative),
            }
        }
    }
    contents.saved.sort();
    contents
}

/// What a granted file held before the server saved it, which the server itself would not have kept.
fn is_set_aside(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "before-save")
}

fn has_sign_of_cache(folder: &Path) -> bool {
    CACHE_SIGNS.iter().any(|name| folder.join(name).symlink_metadata().is_ok())
}
