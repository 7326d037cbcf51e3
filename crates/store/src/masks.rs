//! Which redaction rules have masked an extension's output. This is kept on disk because the call
//! that would save a masked file may come through another gateway, or a later one.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use stockade_types::ExtensionId;

use crate::{Error, Store, file};

impl Store {
    /// `rule` comes from a marker, so it has only letters and `_`.
    ///
    /// The note is an empty file. An answer waits for it, so it is not flushed to the disk.
    pub fn note_masked(&self, owner: &ExtensionId, rule: &str) -> Result<(), Error> {
        let folder = self.masks_dir(owner);
        file::create_private_dir(&folder)?;
        let path = folder.join(rule);
        let mut options = File::options();
        options.append(true).create(true).mode(0o600);
        options.open(&path).map_err(Error::io("write", &path))?;
        Ok(())
    }

    pub fn was_masked(&self, owner: &ExtensionId, rule: &str) -> bool {
        self.masks_dir(owner).join(rule).exists()
    }

    pub fn masks_dir(&self, owner: &ExtensionId) -> PathBuf {
        self.addons_dir().join("masked").join(owner.name())
    }
}
