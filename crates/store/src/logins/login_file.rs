//! The file of one remote addon's login.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stockade_document::check_format;

use crate::{Error, file};

const FORMAT_VERSION: u64 = 1;
/// An older Stockade would take a file without its tokens for a logout, so it has to refuse one.
const KEYRING_FORMAT_VERSION: u64 = 2;

/// What is stored for a remote addon. `T` is its tokens, with all that is needed to refresh them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredLogin<T> {
    /// The file holds these only if the keyring does not.
    #[serde(rename = "grant")]
    pub tokens: Option<T>,
    /// The `WWW-Authenticate` header of the last refusal.
    pub challenge: Option<String>,
    /// The id of the tokens in the keyring. Each change of the tokens gives them a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keyring_id: Option<String>,
    /// Whether the user chose the file, so that the tokens are not moved to a keyring.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) stays_in_file: bool,
}

impl<T> Default for StoredLogin<T> {
    fn default() -> Self {
        Self { tokens: None, challenge: None, keyring_id: None, stays_in_file: false }
    }
}

impl<T> StoredLogin<T> {
    /// Whether the tokens are in the file only for want of a keyring.
    pub fn wants_keyring(&self) -> bool {
        self.tokens.is_some() && self.keyring_id.is_none() && !self.stays_in_file
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct LoginFile<T> {
    format_version: u64,
    /// The address that the login is good for.
    pub(super) url: String,
    pub(super) login: StoredLogin<T>,
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<LoginFile<T>>, Error> {
    let repair = "run `stockade addon logout`, and log in again";
    let Some(stored) = file::read_json::<LoginFile<T>>(path, repair)? else { return Ok(None) };
    check_format(stored.format_version, KEYRING_FORMAT_VERSION).map_err(Error::invalid(path))?;
    Ok(Some(stored))
}

/// Tokens that the keyring holds are left out.
pub(super) fn write<T: Serialize>(
    path: &Path,
    url: &str,
    login: &StoredLogin<T>,
) -> Result<(), Error> {
    let is_in_keyring = login.keyring_id.is_some();
    let stored = LoginFile {
        format_version: if is_in_keyring { KEYRING_FORMAT_VERSION } else { FORMAT_VERSION },
        url: url.to_owned(),
        login: StoredLogin {
            tokens: if is_in_keyring { None } else { login.tokens.as_ref() },
            challenge: login.challenge.clone(),
            keyring_id: login.keyring_id.clone(),
            stays_in_file: login.stays_in_file,
        },
    };
    file::write_json(path, &stored)
}
