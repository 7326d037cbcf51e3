//! The project that a removed addon belonged to, so that what it left goes back to that one alone.
//! A secret that is stored ahead of `addon apply` gets the same note.

use std::path::PathBuf;

use stockade_types::AddonName;

use crate::{Error, Store, WriteLock, file};

impl Store {
    /// The `workspaces` that the removed addon of this name had. Empty if they are not known.
    pub fn former_workspaces(&self, addon: &AddonName) -> Vec<String> {
        let noted = file::read_json(&self.former_workspaces_file(addon), "delete it");
        noted.ok().flatten().unwrap_or_default()
    }

    fn former_workspaces_file(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("removed").join(format!("{addon}.json"))
    }
}

impl WriteLock<'_> {
    /// `None` deletes the note.
    pub fn note_former_workspaces(
        &self,
        addon: &AddonName,
        workspaces: Option<&[String]>,
    ) -> Result<(), Error> {
        let path = self.former_workspaces_file(addon);
        match workspaces {
            Some(workspaces) => file::write_json(&path, &workspaces),
            None => file::remove_if_present(&path),
        }
    }
}
