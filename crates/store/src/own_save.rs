//! Tells a config that Stockade has saved, and that is therefore whole, from an editor's.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::{Error, Store, WriteLock, file};

impl Store {
    pub fn config_is_own_save(&self) -> bool {
        let noted = file::read_if_present(&self.own_save_file());
        match (noted, self.config_file().metadata()) {
            (Ok(Some(noted)), Ok(config)) => noted == identity(&config).as_bytes(),
            _ => false,
        }
    }

    fn own_save_file(&self) -> PathBuf {
        self.data_dir.join("config.saved")
    }
}

impl WriteLock<'_> {
    pub(crate) fn save_config(&self, bytes: &[u8]) -> Result<(), Error> {
        file::write_telling(&self.config_file(), bytes, |draft| {
            // Without the note, a gateway only takes a few seconds longer to believe a removal.
            let _ = file::write(&self.own_save_file(), identity(draft).as_bytes());
        })
    }
}

/// A rename keeps these, and any later write changes them.
fn identity(file: &Metadata) -> String {
    format!("{} {} {}.{:09}\n", file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}
