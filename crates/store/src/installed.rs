//! `installed.json`: what `addon add` did. Nothing in it decides what runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stockade_types::Sha256Hash;

use crate::{Error, Store, WriteLock, file};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub addons: BTreeMap<String, Record>,
    /// Keys that a later release added, which are written back unchanged.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub name: String,
    pub version: String,
    pub source: String,
    pub gateway_server: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted_capabilities: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<Sha256Hash>,
    /// The entry's approved content, which `content_hash` is the hash of. It is kept so that a
    /// later edit of the entry can be described.
    #[serde(rename = "wiring", skip_serializing_if = "Option::is_none")]
    pub approved_content: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<Value>,
    /// The hash of the install's `lock.json`, which in turn has the hash of every installed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_hash: Option<Sha256Hash>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Leaves out the copy of the entry and the addresses, which may hold secrets.
impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("name", &self.name)
            .field("version", &self.version)
            .field("content_hash", &self.content_hash)
            .field("code_hash", &self.code_hash)
            .finish_non_exhaustive()
    }
}

impl Store {
    pub fn installed(&self) -> Result<Installed, Error> {
        let repair = "correct the file, or delete it: it does not decide what runs";
        Ok(file::read_json(&self.installed_file(), repair)?.unwrap_or_default())
    }

    fn installed_file(&self) -> PathBuf {
        self.addons_dir().join("installed.json")
    }
}

impl WriteLock<'_> {
    pub fn save_installed(&self, installed: &Installed) -> Result<(), Error> {
        file::write_json(&self.installed_file(), installed)
    }
}
