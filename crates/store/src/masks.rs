//! Which redaction rules have masked an addon's output. It is on disk because the call that
//! would save a masked file may come through another gateway, or a later one.

use std::path::PathBuf;

use crate::{Error, Store, file};

impl Store {
    /// `rule` comes from a mask, so it has only letters and `_`.
    pub fn note_masked(&self, addon: &str, rule: &str) -> Result<(), Error> {
        file::write(&self.masks_dir(addon).join(rule), b"")
    }

    pub fn was_masked(&self, addon: &str, rule: &str) -> bool {
        self.masks_dir(addon).join(rule).exists()
    }

    pub fn masks_dir(&self, addon: &str) -> PathBuf {
        self.addons_dir().join("masked").join(addon)
    }
}
