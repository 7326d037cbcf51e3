//! What a team's file brought when an addon was installed from it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::check_format;
use stockade_policy::offer::OfferHashes;
use stockade_types::AddonName;

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Applied {
    /// The project whose lock the file was. The addon goes when that lock no longer lists it.
    pub project: Option<PathBuf>,
    /// The file's `tools` and `labels`. Whatever else the entry has of these is the user's own.
    pub tools: Value,
    pub labels: Vec<String>,
    /// The only definitions that are approved without the user reading them.
    pub definitions: Option<OfferHashes>,
    /// The folders that do not count in those hashes.
    pub folders: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct AppliedFile<T> {
    format_version: u64,
    applied: T,
}

impl Store {
    pub fn applied(&self, addon: &AddonName) -> Result<Option<Applied>, Error> {
        let path = self.applied_file(addon);
        let repair = "delete it, and run `stockade addon apply` again";
        let Some(saved) = file::read_json::<AppliedFile<_>>(&path, repair)? else {
            return Ok(None);
        };
        check_format(saved.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(Some(saved.applied))
    }

    fn applied_file(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("applied").join(format!("{addon}.json"))
    }
}

impl WriteLock<'_> {
    /// Saves the record, or deletes it if `applied` is `None`.
    pub fn save_applied(&self, addon: &AddonName, applied: Option<&Applied>) -> Result<(), Error> {
        let path = self.applied_file(addon);
        match applied {
            Some(applied) => {
                file::write_json(&path, &AppliedFile { format_version: FORMAT_VERSION, applied })
            }
            None => file::remove_if_present(&path),
        }
    }
}
