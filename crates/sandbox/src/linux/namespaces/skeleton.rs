//! The content of a folder that hides one of the host's folders.
//!
//! A *skeleton* has the folders on the way to the paths that stay visible below it. Beside those
//! it has closed placeholders for the host's other entries, so that opening one of them is refused
//! as it is elsewhere, and does not look like a missing file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each placeholder slows the launch a little. A folder's further entries look missing.
const MAX_PLACEHOLDERS_PER_FOLDER: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Entry {
    /// A folder that can be entered, and cannot be listed.
    Passage,
    ClosedFolder,
    ClosedFile,
    Socket,
    Link(PathBuf),
}

impl Entry {
    /// Returns the entry that can stand for, or be a mount point for, what the host has at `path`.
    pub(super) fn like(path: &Path) -> Option<Self> {
        let file_type = path.symlink_metadata().ok()?.file_type();
        if file_type.is_symlink() {
            fs::read_link(path).ok().map(Self::Link)
        } else if file_type.is_dir() {
            Some(Self::Passage)
        } else {
            Some(Self::ClosedFile)
        }
    }
}

#[derive(Debug)]
pub(super) struct Skeleton {
    pub(super) root: PathBuf,
    /// The entries by their full paths, which sort a folder before what is in it.
    pub(super) entries: BTreeMap<PathBuf, Entry>,
}

impl Skeleton {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), entries: BTreeMap::new() }
    }

    /// Adds an entry below the root, with the folders on the way to it.
    pub(super) fn add(&mut self, path: &Path, entry: Entry) {
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != self.root) {
            self.entries.insert(folder.to_owned(), Entry::Passage);
        }
        self.entries.entry(path.to_owned()).or_insert(entry);
    }

    /// Adds the placeholders. `is_mount_point` tells which folders will be hidden by a mount.
    pub(super) fn add_placeholders(&mut self, is_mount_point: impl Fn(&Path) -> bool) {
        let mut folders = vec![self.root.clone()];
        for (path, entry) in &self.entries {
            if *entry == Entry::Passage && !is_mount_point(path) {
                folders.push(path.clone());
            }
        }
        for folder in folders {
            let Ok(listing) = fs::read_dir(folder) else { continue };
            for found in listing.flatten().take(MAX_PLACEHOLDERS_PER_FOLDER) {
                let placeholder = match found.file_type() {
                    Ok(file_type) if file_type.is_dir() => Some(Entry::ClosedFolder),
                    Ok(file_type) if file_type.is_symlink() => Entry::like(&found.path()),
                    _ => Some(Entry::ClosedFile),
                };
                if let Some(placeholder) = placeholder {
                    self.entries.entry(found.path()).or_insert(placeholder);
                }
            }
        }
    }
}
