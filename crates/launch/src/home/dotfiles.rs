//! Finds the links that managers of dotfiles make below the top of the user's home.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use stockade_store::file;

/// A crowded folder must not slow every launch.
const MAX_ENTRIES_SEARCHED: usize = 512;

/// Returns the links directly in the home's hidden folders and in the folders of `.config`, each
/// with its real target.
pub(super) fn nested_links(home: &Path) -> Vec<(PathBuf, PathBuf)> {
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_folder = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    let is_link = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_symlink());
    let hidden = entries(home).filter(is_hidden).take(MAX_ENTRIES_SEARCHED);
    let settings = entries(&home.join(".config")).take(MAX_ENTRIES_SEARCHED);

    let mut links = Vec::new();
    for folder in hidden.chain(settings).filter(is_folder) {
        for link in entries(&folder.path()).take(MAX_ENTRIES_SEARCHED).filter(is_link) {
            let target = file::resolve(&link.path());
            // A link to the home, or above it, would repeat every grant.
            if !home.starts_with(&target) {
                links.push((link.path(), target));
            }
        }
    }
    links
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
