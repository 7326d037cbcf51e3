//! Which markers have taken the place of a secret lately. This is kept on disk because the call
//! that would save a masked file may come through another gateway, or a later one.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use stockade_types::ExtensionId;

use crate::{Error, Store, file};

/// How long a marker is taken to be in some conversation, after it was last put into one.
const NOTE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Holds the notes of every extension. No extension can have this name.
const SHARED_FOLDER: &str = "@all";

impl Store {
    /// `marker` must be fit for a file's name.
    ///
    /// The note is an empty file with the time. An answer waits for it, so it is not flushed.
    pub fn note_masked(&self, marker: &str) -> Result<(), Error> {
        let folder = self.all_masks_dir().join(SHARED_FOLDER);
        let path = folder.join(marker);
        let open = || File::options().append(true).create(true).mode(0o600).open(&path);
        let opened = match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                file::create_private_dir(&folder)?;
                open()
            }
            opened => opened,
        };
        let noted = opened.and_then(|note| note.set_modified(SystemTime::now()));
        noted.map_err(Error::io("write", &path))
    }

    /// Whether any extension's output was given this marker. A note that cannot be read counts.
    pub fn was_masked(&self, marker: &str) -> bool {
        match fs::read_dir(self.all_masks_dir()) {
            Ok(mut folders) => folders.any(|folder| match folder {
                Ok(folder) => is_current(&folder.path().join(marker)),
                Err(_) => true,
            }),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// The notes that release 0.1.0 kept for one extension.
    pub fn masks_dir(&self, owner: &ExtensionId) -> PathBuf {
        self.all_masks_dir().join(owner.name())
    }

    fn all_masks_dir(&self) -> PathBuf {
        self.addons_dir().join("masked")
    }
}

fn is_current(note: &Path) -> bool {
    match fs::metadata(note).and_then(|metadata| metadata.modified()) {
        Ok(noted) => noted.elapsed().unwrap_or_default() < NOTE_LIFETIME,
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}
