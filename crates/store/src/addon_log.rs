//! An addon's two logs: what it printed that was not a message, and what it was denied.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use stockade_permissions::denial::Denial;
use stockade_types::AddonName;

use crate::{Error, Store, file};

const ROTATE_AT_BYTES: u64 = 512 * 1024;

/// A log of bounded size. When `current` is full, it replaces `previous`.
#[derive(Debug, Clone)]
pub struct AddonLog {
    pub current: PathBuf,
    pub previous: PathBuf,
}

impl Store {
    pub fn addon_log(&self, addon: &AddonName) -> AddonLog {
        self.log_of(addon, "log")
    }

    /// The log that has one [`Denial`] on each line.
    pub fn denial_log(&self, addon: &AddonName) -> AddonLog {
        self.log_of(addon, "denials")
    }

    /// Reads the addon's denials, oldest first. A repeated denial counts only where it came last.
    pub fn denials(&self, addon: &AddonName) -> Result<Vec<Denial>, Error> {
        let log = self.denial_log(addon);
        let mut denials: Vec<Denial> = Vec::new();
        for path in [log.previous, log.current] {
            let bytes = file::read_if_present(&path)?.unwrap_or_default();
            for line in bytes.split(|byte| *byte == b'\n') {
                // A line may have been cut short by a full disk.
                let Ok(denial) = serde_json::from_slice::<Denial>(line) else { continue };
                denials.retain(|previous| previous.what != denial.what);
                denials.push(denial);
            }
        }
        Ok(denials)
    }

    fn log_of(&self, addon: &AddonName, kind: &str) -> AddonLog {
        let path = |ending| self.addons_dir().join("logs").join(format!("{addon}.{kind}{ending}"));
        AddonLog { current: path(""), previous: path(".1") }
    }
}

impl AddonLog {
    /// Deletes both files. A failure with one does not keep the other from being deleted.
    pub fn delete(&self) -> Result<(), Error> {
        let current = file::remove_if_present(&self.current);
        let previous = file::remove_if_present(&self.previous);
        current.and(previous)
    }

    pub fn append(&self, text: &str) -> io::Result<()> {
        // The file is opened each time, since another gateway may have rotated it.
        let mut log = self.open()?;
        log.write_all(text.as_bytes())?;
        let written = log.metadata()?;
        if written.len() <= ROTATE_AT_BYTES {
            return Ok(());
        }
        let is_rotated_already = fs::metadata(&self.current)?.ino() != written.ino();
        if !is_rotated_already {
            fs::rename(&self.current, &self.previous)?;
        }
        Ok(())
    }

    fn open(&self) -> io::Result<File> {
        let open = || File::options().append(true).create(true).mode(0o600).open(&self.current);
        if let Ok(log) = open() {
            return Ok(log);
        }
        if let Some(folder) = self.current.parent() {
            // If this fails, the next attempt to open the log reports the error.
            let _ = file::create_private_dir(folder);
        }
        open()
    }
}
