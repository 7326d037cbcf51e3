//! A marketplace of oracles: where its index is, and who must have signed what it serves.

pub mod identity;
pub mod index;

use serde::Serialize;

use crate::document::{Problem, Table};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Marketplace {
    pub name: String,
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

pub fn check_name(name: &str) -> Result<(), Problem> {
    let is_slug = name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let why = match name {
        "official" | "dev" => "that name is Stockade's own",
        _ if is_slug && (1..=40).contains(&name.len()) && !name.starts_with('-') => return Ok(()),
        _ => "a name is 1 to 40 of a-z, 0-9 and `-`",
    };
    let shown = crate::text::shorten(name, 40);
    Err(Problem::new(format!("`{shown}` cannot be a marketplace's name: {why}"))
        .with_hint("choose another"))
}

impl Marketplace {
    pub(crate) fn read_all(tables: Vec<Table<'_>>) -> Result<Vec<Self>, Problem> {
        let mut all: Vec<Self> = Vec::new();
        for mut table in tables {
            let name = table.demanded("name", |name: &String| {
                match all.iter().any(|other| other.name == *name) {
                    true => Err(Problem::new("an earlier marketplace has this name")),
                    false => check_name(name),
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
