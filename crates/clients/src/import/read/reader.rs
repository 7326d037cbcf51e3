//! The state that is shared while one entry is read.

use std::path::PathBuf;

use stockade_launch::UserContext;
use stockade_permissions::secret;
use stockade_types::template;

use super::disk::Disk;
use super::placeholders::{Expanded, Expander};
use crate::import::recipe::Secrets;
use crate::{ClientEntry, Unmovable};

pub(super) struct Reader<'a> {
    pub(super) user: &'a UserContext,
    pub(super) disk: &'a dyn Disk,
    pub(super) entry: &'a ClientEntry,
    /// The secrets that have been found in the entry so far.
    pub(super) secrets: Secrets,
}

impl<'a> Reader<'a> {
    pub(super) fn new(user: &'a UserContext, disk: &'a dyn Disk, entry: &'a ClientEntry) -> Self {
        Self { user, disk, entry, secrets: Secrets::new() }
    }

    /// Fills in those of the client's placeholders that have a value here.
    pub(super) fn expand(&self, written: &str) -> Expanded {
        Expander { user: self.user, disk: self.disk, entry: self.entry }.expand(written)
    }

    /// Fills in a text that the client will no longer see, so every placeholder needs a value.
    pub(super) fn expand_fully(&mut self, written: &str) -> Result<Expanded, Unmovable> {
        let expanded = self.expand(written);
        if let Some(placeholder) = expanded.unknown.first() {
            return Err(Unmovable::NoValue { placeholder: placeholder.clone() });
        }
        for name in &expanded.inputs {
            if !self.disk.has_shared_secret(name) {
                return Err(Unmovable::InputNotStored { secret: name.clone() });
            }
            self.secrets.insert(name.clone(), None);
        }
        Ok(expanded)
    }

    /// Makes a text the value of a secret, and returns the reference that takes the text's place.
    /// Both the text and the reference are in stored form.
    pub(super) fn extract_secret(&mut self, name: &str, stored: &str) -> String {
        self.secrets.insert(name.to_owned(), Some(template::display(stored).into()));
        template::literal(&secret::reference(name))
    }

    /// Converts a path in stored form to an absolute path. A relative path starts at the entry's
    /// project, or else in the current folder.
    pub(super) fn absolute_path(&self, stored: &str) -> PathBuf {
        let base = self.entry.project.as_deref().unwrap_or(&self.user.directory);
        base.join(self.user.expand_home(template::display(stored)))
    }
}
