//! Private folders that last for one launch.

use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE_FOLDER_MODE: u32 = 0o700;
/// Marks a folder as one that is locked while it is in use. A running gateway of release 0.1.0 has
/// folders without a lock, whose names are all hex digits.
const NAME_PREFIX: &str = "t";

/// A new folder that only this user can enter. Dropping the value deletes the folder.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    /// The lock shows that the folder is in use, to [`Self::remove_abandoned`] and to systemd's
    /// cleaning of `/var/tmp`.
    _lock: File,
}

impl Scratch {
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        loop {
            let path = parent.join(random_name());
            match DirBuilder::new().mode(PRIVATE_FOLDER_MODE).create(&path) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                Err(error) => return Err(error),
            }
            // Until the folder is locked, another process can take it for abandoned and remove it.
            match lock_shared(&path) {
                Ok(lock) => return Ok(Self { path, _lock: lock }),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Deletes the folders in `parent` whose makers were killed before they could do so.
    pub fn remove_abandoned(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_scratch =
                entry.file_name().as_encoded_bytes().starts_with(NAME_PREFIX.as_bytes())
                    && entry.file_type().is_ok_and(|file_type| file_type.is_dir());
            if is_scratch
                && let Ok(folder) = File::open(entry.path())
                && folder.try_lock().is_ok()
            {
                // What cannot be deleted now is tried again by the next launch.
                let _ = remove_tree(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.path);
    }
}

/// Fails with `NotFound` if the folder is gone by the time that the lock is held.
fn lock_shared(folder: &Path) -> io::Result<File> {
    let lock = File::open(folder)?;
    // On a file system without locks, no folder is ever taken for abandoned.
    let _ = lock.lock_shared();
    if lock.metadata()?.ino() != folder.metadata()?.ino() {
        return Err(ErrorKind::NotFound.into());
    }
    Ok(lock)
}

/// Returns a name of eight characters. It is short because programs put Unix sockets in TMPDIR,
/// and a socket's path can have at most 108 bytes.
fn random_name() -> String {
    // Each `RandomState` has different random keys, so its hash of any value is a random number.
    let random = RandomState::new().hash_one(()) as u32 >> 4;
    format!("{NAME_PREFIX}{random:07x}")
}

/// Deletes a folder that an extension wrote, whatever modes the extension left there. Links are
/// not followed. A folder that is already gone is no error.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    // An empty folder takes only one call.
    match fs::remove_dir(folder) {
        Ok(()) => return Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(_) => {}
    }
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            reset_folder_modes(folder)?;
            fs::remove_dir_all(folder)
        }
        result => result,
    }
}

/// Gives this user full access to `root` and to every folder below `root`.
fn reset_folder_modes(root: &Path) -> io::Result<()> {
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(PRIVATE_FOLDER_MODE))?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    Ok(())
}
