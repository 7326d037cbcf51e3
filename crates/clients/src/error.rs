//! Why a client's file could not be found, read or edited.

use std::path::PathBuf;

use stockade_diagnostics::Hint;
use stockade_store::KeyringError;

use crate::Client;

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
    #[error("`{}` has a setting that would hide or override the rule", .0.display())]
    NoPlaceForRule(PathBuf),
    #[error("`{}` was not put back, since a secret that it had is in the keyring", path.display())]
    SecretInKeyring { path: PathBuf, source: KeyringError },
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Naming(Box<stockade_install::Error>),
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnknownClient(_) => {
                &format!("the clients are {}", Client::ALL.map(Client::name).join(", "))
            }
            Self::NameTaken(_) => "rename that one",
            Self::ChangedMeanwhile(_) => "it was not written; run the command again",
            Self::Uneditable(_) => {
                "it was not written; check that its servers are an object, by name"
            }
            Self::NoPlaceForRule(_) => {
                "it was not written; add the rule by hand, after any pattern that matches everything"
            }
            Self::SecretInKeyring { .. } => {
                "unlock the keyring, or run this in the desktop session that has it. If it is lost, \
                 add --without-secrets: the file then gets a marker for you to replace"
            }
            Self::Store(error) => return error.hint(),
            Self::Naming(error) => return error.hint(),
        };
        Some(hint.to_owned())
    }
}
