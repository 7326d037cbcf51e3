//! The installed oracles: `plugins.lock`, and a folder for each that it lists.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use stockade_document::{Document, Problem, check_format};
use stockade_types::{MarketplaceName, OracleName, Sha256Hash, sha256_hex};

use crate::{Error, Store, WriteLock, file, to_toml_text};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct InstalledOracle {
    pub name: OracleName,
    pub version: String,
    pub marketplace: MarketplaceName,
    pub binary_sha256: Sha256Hash,
    pub manifest_sha256: Sha256Hash,
    pub yanked: bool,
}

impl Store {
    pub fn installed_oracles(&self) -> Result<Vec<InstalledOracle>, Error> {
        Ok(file::parse_if_present(&self.oracles_lockfile(), parse)?.unwrap_or_default())
    }

    /// The folder that holds one folder for each install of this oracle.
    pub fn oracle_dir(&self, name: &OracleName) -> PathBuf {
        self.oracles_dir().join("code").join(name.as_str())
    }

    /// The folder of one install. It is named after its content, so an update is written beside the
    /// previous install, and counts only once the lockfile lists it.
    pub fn oracle_folder(&self, oracle: &InstalledOracle) -> PathBuf {
        let hash = sha256_hex(format!("{}{}", oracle.manifest_sha256, oracle.binary_sha256));
        self.oracle_dir(&oracle.name).join(&hash[..16])
    }

    /// The file that holds the last verified index of this marketplace.
    pub fn index_file(&self, name: &MarketplaceName) -> PathBuf {
        self.oracles_dir().join("indexes").join(format!("{name}.json"))
    }

    fn oracles_dir(&self) -> PathBuf {
        self.data_dir.join("oracles")
    }

    fn oracles_lockfile(&self) -> PathBuf {
        self.oracles_dir().join("plugins.lock")
    }
}

impl WriteLock<'_> {
    pub fn save_installed_oracles(&self, mut oracles: Vec<InstalledOracle>) -> Result<(), Error> {
        oracles.sort_by(|a, b| a.name.cmp(&b.name));
        let text = to_toml_text(&json!({ "format_version": FORMAT_VERSION, "plugin": oracles }));
        file::write(&self.oracles_lockfile(), text.as_bytes())
    }
}

fn parse(bytes: &[u8]) -> Result<Vec<InstalledOracle>, Problem> {
    let document = Document::toml(bytes)?;
    let mut root = document.root();
    root.required_checked("format_version", |version| check_format(*version, FORMAT_VERSION))?;
    let mut oracles = Vec::new();
    for mut table in root.tables("plugin")? {
        oracles.push(InstalledOracle {
            name: table.required("name")?,
            version: table.required("version")?,
            marketplace: table.required("marketplace")?,
            binary_sha256: table.required("binary_sha256")?,
            manifest_sha256: table.required("manifest_sha256")?,
            yanked: table.or_default("yanked")?,
        });
        table.refuse_unknown()?;
    }
    root.refuse_unknown()?;
    Ok(oracles)
}
