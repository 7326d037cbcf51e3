//! Private folders that last for one launch.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE_FOLDER_MODE: u32 = 0o700;

/// A new folder that only this user can enter. Dropping the value deletes the folder.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        loop {
            let path = parent.join(random_name());
            match DirBuilder::new().mode(PRIVATE_FOLDER_MODE).create(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.0);
    }
}

/// Returns eight random hex digits. The name is short because programs put Unix sockets in
/// TMPDIR, and a socket's path can have at most 108 bytes.
fn random_name() -> String {
    // Each `RandomState` has different random keys, so its hash of any value is a random number.
    let random = RandomState::new().hash_one(()) as u32;
    format!("{random:08x}")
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
