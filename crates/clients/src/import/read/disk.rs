//! All the I/O that reading an entry needs.

use std::path::{Path, PathBuf};

use stockade_store::{Store, file};

pub(super) trait Disk {
    fn is_file(&self, path: &Path) -> bool;

    fn is_dir(&self, path: &Path) -> bool;

    fn real_path(&self, path: &Path) -> PathBuf;

    /// Reads a text file. `None` if the file is missing, too large or not text.
    fn read_text(&self, path: &Path, max_bytes: u64) -> Option<String>;

    /// Whether the store has a secret of this name that belongs to no single addon.
    fn has_shared_secret(&self, name: &str) -> bool;
}

/// The real file system, with the secrets of this store.
impl Disk for Store {
    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn is_dir(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        file::resolve(path)
    }

    fn read_text(&self, path: &Path, max_bytes: u64) -> Option<String> {
        stockade_document::decode(&file::read(path, max_bytes).ok()?).ok()
    }

    fn has_shared_secret(&self, name: &str) -> bool {
        // No addon has an empty name, so this lookup can find only a shared secret.
        self.secrets().is_ok_and(|secrets| secrets.resolve("", name).is_some())
    }
}

/// A disk on which nothing exists.
pub(super) struct EmptyDisk;

impl Disk for EmptyDisk {
    fn is_file(&self, _: &Path) -> bool {
        false
    }

    fn is_dir(&self, _: &Path) -> bool {
        false
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn read_text(&self, _: &Path, _: u64) -> Option<String> {
        None
    }

    fn has_shared_secret(&self, _: &str) -> bool {
        false
    }
}
