//! Remembers which addons do not ask for roots, so that no first call waits for them to.

use std::path::PathBuf;

use stockade_types::AddonName;

use crate::{Store, file};

impl Store {
    pub fn ignores_roots(&self, addon: &AddonName) -> bool {
        self.ignores_roots_file(addon).exists()
    }

    /// A failure is not reported, since the next start of the addon finds this out again.
    pub fn note_ignores_roots(&self, addon: &AddonName, ignores: bool) {
        let path = self.ignores_roots_file(addon);
        let _ = if ignores { file::write(&path, b"") } else { file::remove_if_present(&path) };
    }

    fn ignores_roots_file(&self, addon: &AddonName) -> PathBuf {
        self.offers_root().join(addon).join("ignores-roots")
    }
}
