//! The keys whose signatures a user or a machine accepts.

use serde::Serialize;
use stockade_document::{Document, Problem, Table};

use crate::signing;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TrustedKey {
    pub org: String,
    pub public_key: String,
    pub added_at: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
}

impl Trust {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let mut keys = Vec::new();
        for table in root.tables("keys")? {
            keys.push(TrustedKey::read(table)?);
        }
        root.refuse_unknown()?;
        Ok(Self { keys })
    }

    pub fn has(&self, public_key: &str) -> bool {
        self.keys.iter().any(|key| key.public_key.eq_ignore_ascii_case(public_key))
    }

    /// Fails unless the signer's public key is trusted.
    pub fn require(&self, signer: &str) -> Result<(), Problem> {
        if self.has(signer) {
            return Ok(());
        }
        Err(Problem::new(format!("signed by a key that is not trusted, {signer}")).with_hint(
            "if your organisation confirms that key, run `stockade policy org trust KEY`",
        ))
    }
}

impl TrustedKey {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let written: String = table.required("public_key")?;
        let public_key = signing::normal_public_key(&written)
            .map_err(|problem| table.locate("public_key", problem))?;
        let org = table.or_default("org")?;
        let added_at = table.or_default("added_at")?;
        table.refuse_unknown()?;
        Ok(Self { org, public_key, added_at })
    }
}
