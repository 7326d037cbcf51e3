//! What `import` and `connect` keep.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_types::{AddonName, Sha256Hash};

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct ImportedFile {
    format_version: u64,
    addons: BTreeMap<String, String>,
}

impl Store {
    pub fn clients_dir(&self) -> PathBuf {
        self.data_dir.join("clients")
    }

    /// For each imported addon, the identity of the client's server that it was made from.
    pub fn imported(&self) -> Result<BTreeMap<String, String>, Error> {
        let path = self.imported_file();
        let repair = "delete it: it only saves installing twice";
        let Some(found) = file::read_json::<ImportedFile>(&path, repair)? else {
            return Ok(BTreeMap::new());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.addons)
    }

    fn imported_file(&self) -> PathBuf {
        self.clients_dir().join("imported.json")
    }
}

impl WriteLock<'_> {
    /// Records the server that an addon was imported from. `None` deletes the addon's record.
    pub fn note_imported(
        &self,
        addon: &AddonName,
        identity: Option<Sha256Hash>,
    ) -> Result<(), Error> {
        let identity = identity.map(|hash| hash.to_string());
        let mut addons = self.imported()?;
        let previous = match &identity {
            Some(identity) => addons.insert(addon.to_string(), identity.clone()),
            None => addons.remove(addon.as_str()),
        };
        if previous == identity {
            return Ok(());
        }
        let content = ImportedFile { format_version: FORMAT_VERSION, addons };
        file::write_json(&self.imported_file(), &content)
    }
}
