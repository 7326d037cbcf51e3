//! What Stockade knew when it installed an addon: where it came from, what the user added to
//! it, and what it replaced. A floor, `update` and `rollback` rely on this.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::{Document, check_format};
use stockade_manifest::addon::{Metadata, Pricing};
use stockade_permissions::Grants;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;

use crate::{Error, Record, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub record: Record,
    pub provenance: Provenance,
    pub about: Metadata,
    pub pricing: Option<Pricing>,
    pub additions: Additions,
    /// The entry that an update or a rollback put this one in place of.
    pub replaced: Option<Value>,
}

/// What a user adds to a manifest, which an update adds to the next one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Additions {
    pub grants: Grants,
    /// What the manifest asks for and `addon disallow` took away.
    pub withdrawn: Grants,
    /// In stored form.
    pub env: Vec<(String, String)>,
    pub args: Vec<String>,
    /// Which of a package's commands to run.
    pub bin: Option<String>,
    pub allow_sampling: bool,
    /// The answers to what a `server.json` or a bundle asks.
    pub inputs: Vec<(String, String)>,
    /// For a remote server.
    pub headers: Vec<(String, String)>,
    pub ca_file: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Receipts {
    format_version: u64,
    /// The newest first. The one before it is kept, since this is written before the config.
    installs: Vec<Receipt>,
}

impl Receipt {
    pub fn is_for(&self, server: &ServerEntry) -> bool {
        self.record.content_hash == Some(server.content_hash())
    }

    pub fn replaced_entry(&self) -> Option<ServerEntry> {
        let document = Document::json(self.replaced.as_ref()?.to_string().as_bytes()).ok()?;
        ServerEntry::read(document.root()).ok()
    }
}

impl Store {
    pub fn receipts(&self, addon: &AddonName) -> Result<Vec<Receipt>, Error> {
        let path = self.receipts_file(addon);
        let Some(found) = file::read_json::<Receipts>(&path, "delete it, and add the addon again")?
        else {
            return Ok(Vec::new());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.installs)
    }

    /// The receipt for this entry, or, if it was edited since, the newest one from its source.
    pub fn nearest_receipt(&self, server: &ServerEntry) -> Result<Option<Receipt>, Error> {
        let receipts = self.receipts(&server.name)?;
        let is_kin = |receipt: &&Receipt| {
            receipt
                .record
                .wiring
                .as_ref()
                .is_some_and(|w| w["source"].as_str() == server.source.as_deref())
        };
        let exact = receipts.iter().find(|receipt| receipt.is_for(server));
        Ok(exact.or_else(|| receipts.iter().find(is_kin)).cloned())
    }

    fn receipts_file(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("receipts").join(format!("{addon}.json"))
    }
}

impl WriteLock<'_> {
    pub fn save_receipts(&self, addon: &AddonName, installs: Vec<Receipt>) -> Result<(), Error> {
        match installs.is_empty() {
            true => file::remove_if_present(&self.receipts_file(addon)),
            false => file::write_json(
                &self.receipts_file(addon),
                &Receipts { format_version: FORMAT_VERSION, installs },
            ),
        }
    }
}
