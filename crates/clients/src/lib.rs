//! MCP clients' own config files: where they are, what they say, and edits that can be undone.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod client;
mod config_file;
mod entry;
mod history;
mod import;
mod syntax;

use std::path::PathBuf;

use stockade_diagnostics::Hint;

pub use client::Client;
pub use config_file::{ConfigFile, Found};
pub use entry::Gateway;
pub use history::Edit;
pub use import::{Move, Plan, Stay};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is neither a client nor a file")]
    UnknownClient(String),
    #[error("`{}` already has another server named `stockade`", .0.display())]
    NameTaken(PathBuf),
    #[error("`{}` was changed meanwhile", .0.display())]
    ChangedMeanwhile(PathBuf),
    #[error("`{}` has a shape that Stockade cannot edit safely", .0.display())]
    Uneditable(PathBuf),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::UnknownClient(_) => {
                format!("the clients are {}", Client::ALL.map(Client::name).join(", "))
            }
            Self::NameTaken(_) => "rename that one".to_owned(),
            Self::ChangedMeanwhile(_) => "it was not written; run the command again".to_owned(),
            Self::Uneditable(_) => {
                "it was not written; check that its servers are an object, by name".to_owned()
            }
            Self::Store(error) => return error.hint(),
        })
    }
}
