//! Private folders that last for one launch.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A new folder that only this user can enter, deleted on drop.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// The name is short, because programs put Unix sockets (108 bytes at most) in TMPDIR.
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        loop {
            let path = parent.join(format!("{:08x}", RandomState::new().hash_one(()) as u32));
            match DirBuilder::new().mode(0o700).create(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map(|()| Self(path)),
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

/// Deletes a folder that an extension wrote, whatever modes it left there. Links are not
/// followed, and a folder that is already gone is fine.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    let removed = match fs::remove_dir(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => fs::remove_dir_all(folder),
        _ => return Ok(()),
    };
    if !matches!(&removed, Err(error) if error.kind() == ErrorKind::PermissionDenied) {
        return removed;
    }
    let mut locked = vec![folder.to_owned()];
    while let Some(folder) = locked.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                locked.push(entry.path());
            }
        }
    }
    fs::remove_dir_all(folder)
}
