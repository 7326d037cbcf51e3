//! What an addon printed that was not a message. Two files bound its size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use crate::{Store, file};

const ROTATE_AT_BYTES: u64 = 512 * 1024;

#[derive(Debug, Clone)]
pub struct AddonLog {
    pub current: PathBuf,
    pub previous: PathBuf,
}

impl Store {
    pub fn addon_log(&self, addon: &str) -> AddonLog {
        let path = |ending| self.addons_dir().join("logs").join(format!("{addon}.{ending}"));
        AddonLog { current: path("log"), previous: path("log.1") }
    }
}

impl AddonLog {
    /// Opens the file each time, since another gateway may have rotated it.
    pub fn append(&self, text: &str) -> io::Result<()> {
        let open = || File::options().append(true).create(true).mode(0o600).open(&self.current);
        let mut log = open().or_else(|_| {
            let _ = self.current.parent().map(file::create_private_dir);
            open()
        })?;
        log.write_all(text.as_bytes())?;
        let written = log.metadata()?;
        if written.len() > ROTATE_AT_BYTES && fs::metadata(&self.current)?.ino() == written.ino() {
            fs::rename(&self.current, &self.previous)?;
        }
        Ok(())
    }
}
