//! How `addon why --watch` asks running gateways to watch an addon's paths.
//!
//! The request is a lock on a file and not the file itself, so a killed command leaves nothing in
//! force.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use stockade_types::AddonName;

use crate::{Error, Store, file};

#[derive(Debug, Clone)]
pub struct WatchMarker(PathBuf);

/// The request stands until this is dropped.
#[derive(Debug)]
pub struct HeldMarker {
    path: PathBuf,
    _locked: File,
}

impl Store {
    pub fn watch_marker(&self, addon: &AddonName) -> WatchMarker {
        WatchMarker(self.addons_dir().join("logs").join(format!("{addon}.watch")))
    }
}

impl WatchMarker {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file is usually absent, and this is then one system call.
    pub fn is_held(&self) -> bool {
        // A shared lock, so that two gateways that look at once do not take each other for the holder.
        File::open(&self.0)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    }

    /// Returns `None` if another process has a lock on the marker just now.
    pub fn try_hold(&self) -> Result<Option<HeldMarker>, Error> {
        if let Some(folder) = self.0.parent() {
            file::create_private_dir(folder)?;
        }
        let opened = File::options().append(true).create(true).mode(0o600).open(&self.0);
        let file = opened.map_err(Error::io("create", &self.0))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            Err(fs::TryLockError::Error(error)) => return Err(Error::io("lock", &self.0)(error)),
        }
        // The last holder may have deleted the file between the opening and the locking.
        let inode = |metadata: fs::Metadata| metadata.ino();
        if file.metadata().map(inode).ok() != fs::metadata(&self.0).map(inode).ok() {
            return Ok(None);
        }
        Ok(Some(HeldMarker { path: self.0.clone(), _locked: file }))
    }
}

impl Drop for HeldMarker {
    fn drop(&mut self) {
        // A marker that stays behind is not locked, and so means nothing.
        let _ = fs::remove_file(&self.path);
    }
}
