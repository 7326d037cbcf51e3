//! The secrets that were cut out of the backups of clients' files.
//!
//! Each has an entry of its own in the keyring, which holds the text exactly as the file had it. So
//! a file can be put back after its secret has been changed or removed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::keyring;
use crate::keys::random_hex;
use crate::{Error, KeyringError, Store, WriteLock, file};

#[derive(Serialize, Deserialize)]
struct Listed {
    keyring_id: String,
}

impl Store {
    /// Reads one secret. A person may be asked to unlock the keyring.
    pub fn backup_secret(&self, id: &str) -> Result<Zeroizing<String>, KeyringError> {
        keyring::load(id)
    }

    /// Reads those of the secrets that can be read without asking anybody, by id.
    pub fn readable_backup_secrets(&self, ids: &[String]) -> BTreeMap<String, Zeroizing<String>> {
        if ids.is_empty() {
            return BTreeMap::new();
        }
        keyring::load_unlocked(ids).unwrap_or_default()
    }

    pub fn backup_secret_ids(&self) -> Result<Vec<String>, Error> {
        let repair = "delete it: the backups name their own secrets";
        let listed: Option<Vec<Listed>> = file::read_json(&self.backup_secrets_file(), repair)?;
        Ok(listed.into_iter().flatten().map(|one| one.keyring_id).collect())
    }

    pub(super) fn backup_secrets_file(&self) -> PathBuf {
        self.clients_dir().join("in-keyring.json")
    }
}

impl WriteLock<'_> {
    /// Saves a secret in the keyring, and returns its id of 32 hex digits.
    pub fn save_backup_secret(&self, text: &str) -> Result<String, Error> {
        let path = self.backup_secrets_file();
        let id = random_hex::<16>(&path)?;
        // The id is listed first, so that the keyring never has an entry that nothing lists.
        let ids = self.backup_secret_ids()?.into_iter().chain([id.clone()]);
        file::write_json(&path, &Vec::from_iter(ids.map(|keyring_id| Listed { keyring_id })))?;
        let label = format!("Stockade: secret {id} of a client's backup");
        keyring::save(&self.keyring_owner(), &id, &label, text).map_err(Error::BackupInKeyring)?;
        Ok(id)
    }
}
