//! The installed oracles: `plugins.lock`, and a folder for each that it lists.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use stockade_document::{Document, Problem, check_format};
use stockade_types::{MarketplaceName, OracleName, Sha256Hash};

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
        Ok(file::parse_if_present(&self.oracles_lock(), parse)?.unwrap_or_default())
    }

    /// Holds one folder for each install of this oracle.
    pub fn oracle_dir(&self, name: &OracleName) -> PathBuf {
        self.oracles_dir().join("code").join(name.as_str())
    }

    /// Named by content, so that an update counts only once the lock file names it.
    pub fn oracle_folder(&self, oracle: &InstalledOracle) -> PathBuf {
        let content = stockade_types::sha256_hex(format!(
            "{}{}",
            oracle.manifest_sha256, oracle.binary_sha256
        ));
        self.oracle_dir(&oracle.name).join(&content[..16])
    }

    /// The last index of this marketplace that was verified.
    pub fn index_file(&self, name: &MarketplaceName) -> PathBuf {
        self.oracles_dir().join("indexes").join(format!("{name}.json"))
    }

    fn oracles_dir(&self) -> PathBuf {
        self.data_dir.join("oracles")
    }

    fn oracles_lock(&self) -> PathBuf {
        self.oracles_dir().join("plugins.lock")
    }
}

impl WriteLock<'_> {
    pub fn save_installed_oracles(&self, mut all: Vec<InstalledOracle>) -> Result<(), Error> {
        all.sort_by(|a, b| a.name.cmp(&b.name));
        let text = to_toml_text(&json!({ "format_version": FORMAT_VERSION, "plugin": all }));
        file::write(&self.oracles_lock(), text.as_bytes())
    }
}

fn parse(bytes: &[u8]) -> Result<Vec<InstalledOracle>, Problem> {
    let document = Document::toml(bytes)?;
    let (mut root, mut all) = (document.root(), Vec::new());
    root.demanded("format_version", |version| check_format(*version, FORMAT_VERSION))?;
    for mut table in root.tables("plugin")? {
        all.push(InstalledOracle {
            name: table.required("name")?,
            version: table.required("version")?,
            marketplace: table.required("marketplace")?,
            binary_sha256: table.required("binary_sha256")?,
            manifest_sha256: table.required("manifest_sha256")?,
            yanked: table.or_default("yanked")?,
        });
        table.refuse_unknown()?;
    }
    root.refuse_unknown().map(|()| all)
}
