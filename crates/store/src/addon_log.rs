//! What an addon printed that was not a message, and what it was denied. Two files bound each.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use stockade_permissions::denial::Denial;
use stockade_types::AddonName;

use crate::{Error, Store, file};

const ROTATE_AT_BYTES: u64 = 512 * 1024;

#[derive(Debug, Clone)]
pub struct AddonLog {
    pub current: PathBuf,
    pub previous: PathBuf,
}

impl Store {
    pub fn addon_log(&self, addon: &AddonName) -> AddonLog {
        self.log_of(addon, "log")
    }

    /// One [`Denial`] a line.
    pub fn denial_log(&self, addon: &AddonName) -> AddonLog {
        self.log_of(addon, "denials")
    }

    /// The oldest first, each once.
    pub fn denials(&self, addon: &AddonName) -> Result<Vec<Denial>, Error> {
        let (AddonLog { current, previous }, mut all) = (self.denial_log(addon), Vec::new());
        for path in [previous, current] {
            let bytes = file::read_if_present(&path)?.unwrap_or_default();
            // A line may have been cut short by a full disk.
            for denial in
                bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Denial>)
            {
                all.retain(|earlier: &Denial| earlier.what != denial.what);
                all.push(denial);
            }
        }
        Ok(all)
    }

    fn log_of(&self, addon: &AddonName, kind: &str) -> AddonLog {
        let path = |ending| self.addons_dir().join("logs").join(format!("{addon}.{kind}{ending}"));
        AddonLog { current: path(""), previous: path(".1") }
    }
}

impl AddonLog {
    pub fn delete(&self) -> Result<(), Error> {
        file::remove_if_present(&self.current).and(file::remove_if_present(&self.previous))
    }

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
