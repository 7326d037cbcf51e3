//! The folder of an install that is in progress.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use stockade_launch::remove_tree;
use stockade_store::{Error, Store, file};
use stockade_types::AddonName;

const FOLDER_NAME_LENGTH: usize = 12;

/// A new install's folder, which is deleted on drop unless [`Self::keep`] was called.
///
/// The folder is in its final place from the start, because a virtual environment cannot be moved.
/// The install counts only once the config names the folder.
pub(crate) struct StagingFolder {
    store: Store,
    path: PathBuf,
    /// The folders that did not exist before this install, innermost first.
    created_parents: Vec<PathBuf>,
    is_kept: bool,
    /// An `flock` on the folder, which keeps another command's cleanup from deleting it.
    _in_use: File,
}

impl StagingFolder {
    pub(crate) fn create(store: &Store, addon: &AddonName) -> Result<Self, Error> {
        let parent = store.code_dir(addon);
        let mut created_parents: Vec<_> = parent
            .ancestors()
            .chain(store.config_dir().ancestors())
            .filter(|folder| !folder.exists())
            .map(Path::to_owned)
            .collect();
        created_parents.sort();
        created_parents.reverse();

        let _write_lock = store.lock()?;
        file::create_private_dir(&parent)?;
        let (path, in_use) =
            create_in_use(&parent).map_err(Error::io("create a folder in", &parent))?;
        Ok(Self { store: store.clone(), path, created_parents, is_kept: false, _in_use: in_use })
    }

    /// Takes up a folder that a failed trial kept. `None` if it is gone, or if another command is
    /// using it. It stays kept, whatever becomes of this install.
    pub(super) fn reopen(store: &Store, addon: &AddonName, name: &str) -> Option<Self> {
        let path = store.code_dir(addon).join(name);
        let _write_lock = store.lock().ok()?;
        let in_use = File::open(&path).ok()?;
        in_use.try_lock().ok()?;
        let created_parents = Vec::new();
        Some(Self { store: store.clone(), path, created_parents, is_kept: true, _in_use: in_use })
    }

    pub(super) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn keep(&mut self) {
        self.is_kept = true;
    }
}

/// Creates a folder with a random name. Returns its path, and the file that holds its `flock`.
fn create_in_use(parent: &Path) -> io::Result<(PathBuf, File)> {
    let folder =
        tempfile::Builder::new().prefix("").rand_bytes(FOLDER_NAME_LENGTH).tempdir_in(parent)?;
    let in_use = File::open(folder.path())?;
    in_use.lock()?;
    Ok((folder.keep(), in_use))
}

impl Drop for StagingFolder {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        // If this fails, the next install's cleanup tries again.
        let _ = remove_tree(&self.path);
        let _write_lock = self.store.lock();
        for folder in &self.created_parents {
            // This fails, as it should, for a folder that something else has been put in.
            let _ = fs::remove_dir(folder);
        }
    }
}
