//! A marketplace of oracles: where its index is, and who must have signed what it serves.

pub mod identity;
pub mod index;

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

/// There is no unsigned mode.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Signer {
    Keyless {
        identity_regexp: String,
        oidc_issuer: String,
    },
    /// The base64 body of a PEM file.
    Key {
        public_key: String,
    },
}

impl Marketplace {
    pub fn read_all(tables: Vec<Table<'_>>) -> Result<Vec<Self>, Problem> {
        let mut all: Vec<Self> = Vec::new();
        for mut table in tables {
            let name = table.demanded("name", |name: &MarketplaceName| {
                match all.iter().any(|other| other.name == *name) {
                    true => Err(Problem::new("an earlier marketplace has this name")),
                    false => Ok(()),
                }
            })?;
            let index_url = table.required("index_url")?;
            let signer = match table.optional("public_key")? {
                Some(public_key) => Signer::Key { public_key },
                None => Signer::Keyless {
                    identity_regexp: table.demanded("identity_regexp", |text: &String| {
                        identity::Pattern::new(text).map(drop)
                    })?,
                    oidc_issuer: table.required("oidc_issuer")?,
                },
            };
            table.refuse_unknown()?;
            all.push(Self { name, index_url, signer });
        }
        Ok(all)
    }
}
