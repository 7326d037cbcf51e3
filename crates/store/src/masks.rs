//! Which redaction rules have masked an addon's output. It is on disk because the call that
//! would save a masked file may come through another gateway, or a later one.

use std::path::PathBuf;

use stockade_types::ExtensionId;

use crate::{Error, Store, file};

impl Store {
    /// `rule` comes from a mask, so it has only letters and `_`.
    pub fn note_masked(&self, owner: &ExtensionId, rule: &str) -> Result<(), Error> {
        file::write(&self.masks_dir(owner).join(rule), b"")
    }

    pub fn was_masked(&self, owner: &ExtensionId, rule: &str) -> bool {
        self.masks_dir(owner).join(rule).exists()
    }

    pub fn masks_dir(&self, owner: &ExtensionId) -> PathBuf {
        self.addons_dir().join("masked").join(owner.name())
    }
}
