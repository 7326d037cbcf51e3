//! A marketplace of oracles: where its index is, and who must have signed what it serves.

pub mod identity;
pub mod index;
mod regex_analysis;

use serde::Serialize;
use stockade_document::{Problem, Table};
use stockade_types::MarketplaceName;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Marketplace {
    pub name: MarketplaceName,
    pub index_url: String,
    #[serde(flatten)]
    pub signer: Signer,
}

/// Who must have signed a marketplace's files. There is no unsigned mode.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Signer {
    /// A signer that Sigstore identifies, such as a repository's release workflow.
    Keyless { identity_regexp: String, oidc_issuer: String },
    /// The holder of a key, which is given as the base64 body of a PEM file.
    Key { public_key: String },
}

impl Marketplace {
    pub fn read_all(tables: Vec<Table<'_>>) -> Result<Vec<Self>, Problem> {
        let mut marketplaces: Vec<Self> = Vec::new();
        for mut table in tables {
            let name: MarketplaceName = table.required("name")?;
            if marketplaces.iter().any(|other| other.name == name) {
                let problem = Problem::new("an earlier marketplace has this name");
                return Err(table.locate("name", problem));
            }
            let index_url = table.required("index_url")?;
            let signer = Signer::read(&mut table)?;
            table.refuse_unknown()?;
            marketplaces.push(Self { name, index_url, signer });
        }
        Ok(marketplaces)
    }
}

impl Signer {
    fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        if let Some(public_key) = table.optional("public_key")? {
            return Ok(Self::Key { public_key });
        }
        let identity_regexp: String = table.required("identity_regexp")?;
        if let Err(problem) = identity::Pattern::new(&identity_regexp) {
            return Err(table.locate("identity_regexp", problem));
        }
        Ok(Self::Keyless { identity_regexp, oidc_issuer: table.required("oidc_issuer")? })
    }
}
