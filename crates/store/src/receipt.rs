//! What Stockade knew when it installed an addon: where the addon came from, what the user added,
//! and which entry was replaced. Organisations' policies, `update` and `rollback` rely on this.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stockade_document::{Document, check_format};
use stockade_manifest::addon::{Metadata, Pricing};
use stockade_manifest::runner::PackageOptions;
use stockade_permissions::Grants;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_types::{AddonName, Sha256Hash};

use crate::{Error, Record, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub record: Record,
    pub provenance: Provenance,
    pub about: Metadata,
    pub pricing: Option<Pricing>,
    pub additions: Additions,
    /// The entry that this install replaced, if it was an update or a rollback.
    pub replaced: Option<Value>,
    /// The hash of the pack that held the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<Sha256Hash>,
    /// The hash of each platform's artifact, if one was installed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub artifacts: BTreeMap<String, Sha256Hash>,
}

/// What the user added to a manifest. An update adds the same to the next version's manifest.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Additions {
    pub grants: Grants,
    /// What the manifest asks for and `addon disallow` took away.
    pub withdrawn: Grants,
    /// Variables, with their values in stored form.
    pub env: Vec<(String, String)>,
    pub args: Vec<String>,
    /// Which of a package's commands to run.
    pub bin: Option<String>,
    pub allow_sampling: bool,
    /// The answers to what a `server.json` or a bundle asks.
    pub inputs: Vec<(String, String)>,
    /// The headers for a remote addon.
    pub headers: Vec<(String, String)>,
    pub ca_file: Option<String>,
    /// The manifest's variables that `addon set` took away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unset_env: Vec<String>,
    /// The folder to start in that `addon set` or an import chose, in stored form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "PackageOptions::is_default")]
    pub package: PackageOptions,
}

#[derive(Serialize, Deserialize)]
struct ReceiptsFile {
    format_version: u64,
    /// The receipts, newest first. The previous install's receipt is kept too, since this file is
    /// written before the config switches to the new install.
    installs: Vec<Receipt>,
}

impl Receipt {
    /// Whether the entry is the one that this install wrote, without edits that need approval.
    pub fn is_for(&self, server: &ServerEntry) -> bool {
        self.record.content_hash == Some(server.content_hash())
    }

    /// Makes this the receipt for a changed entry, whose change the user has agreed to.
    pub fn approve(&mut self, server: &ServerEntry) {
        let record = &mut self.record;
        record.granted_capabilities = server.capabilities.as_ref().map(|granted| json!(granted));
        record.approved_content = Some(server.approved_content());
        record.content_hash = Some(server.content_hash());
    }

    fn has_source_of(&self, server: &ServerEntry) -> bool {
        let Some(approved) = &self.record.approved_content else { return false };
        approved["source"].as_str() == server.source.as_deref()
    }

    pub fn replaced_entry(&self) -> Option<ServerEntry> {
        let document = Document::json(self.replaced.as_ref()?.to_string().as_bytes()).ok()?;
        ServerEntry::read(document.root()).ok()
    }
}

/// Leaves out the replaced entry, which may hold secrets.
impl fmt::Debug for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt")
            .field("record", &self.record)
            .field("provenance", &self.provenance)
            .field("additions", &self.additions)
            .finish_non_exhaustive()
    }
}

/// Leaves out the variables, arguments, answers and headers, which may hold secrets.
impl fmt::Debug for Additions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Additions")
            .field("grants", &self.grants)
            .field("withdrawn", &self.withdrawn)
            .field("bin", &self.bin)
            .field("allow_sampling", &self.allow_sampling)
            .finish_non_exhaustive()
    }
}

impl Store {
    pub fn receipts(&self, addon: &AddonName) -> Result<Vec<Receipt>, Error> {
        let path = self.receipts_file(addon);
        let Some(found) =
            file::read_json::<ReceiptsFile>(&path, "delete it, and add the addon again")?
        else {
            return Ok(Vec::new());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.installs)
    }

    /// Finds the receipt for this entry. If the entry has been edited since its install, finds the
    /// newest receipt with the same source.
    pub fn nearest_receipt(&self, server: &ServerEntry) -> Result<Option<Receipt>, Error> {
        let receipts = self.receipts(&server.name)?;
        if let Some(exact) = receipts.iter().find(|receipt| receipt.is_for(server)) {
            return Ok(Some(exact.clone()));
        }
        Ok(receipts.into_iter().find(|receipt| receipt.has_source_of(server)))
    }

    fn receipts_file(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("receipts").join(format!("{addon}.json"))
    }
}

impl WriteLock<'_> {
    pub fn save_receipts(&self, addon: &AddonName, installs: Vec<Receipt>) -> Result<(), Error> {
        let path = self.receipts_file(addon);
        if installs.is_empty() {
            return file::remove_if_present(&path);
        }
        file::write_json(&path, &ReceiptsFile { format_version: FORMAT_VERSION, installs })
    }
}
