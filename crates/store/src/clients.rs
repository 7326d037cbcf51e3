//! What `import` and `connect` keep.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_types::AddonName;

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Imported {
    format_version: u64,
    addons: BTreeMap<String, String>,
}

impl Store {
    pub fn clients_dir(&self) -> PathBuf {
        self.data_dir.join("clients")
    }

    /// For each imported addon, the identity of the server that it was.
    pub fn imported(&self) -> Result<BTreeMap<String, String>, Error> {
        let path = self.imported_file();
        let Some(found) =
            file::read_json::<Imported>(&path, "delete it: it only saves installing twice")?
        else {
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
    /// With no `identity`, the addon is forgotten.
    pub fn note_imported(&self, addon: &AddonName, identity: Option<&str>) -> Result<(), Error> {
        let mut addons = self.imported()?;
        let before = addons.remove(addon.as_str());
        if before.as_deref() == identity {
            return Ok(());
        }
        addons.extend(identity.map(|identity| (addon.to_string(), identity.to_owned())));
        file::write_json(
            &self.imported_file(),
            &Imported { format_version: FORMAT_VERSION, addons },
        )
    }
}
