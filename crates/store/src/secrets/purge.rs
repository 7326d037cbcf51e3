//! Deletes all that a store has in the keyring.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::keyring;
use crate::{Error, KeyringError, Store, file};

const ID_LENGTH: usize = 32;

impl Store {
    /// The ids of the secrets, the logins and the backups' secrets that are in the keyring.
    pub fn keyring_ids(&self) -> Vec<String> {
        let mut ids = match self.secrets() {
            Ok(secrets) => secrets.keyring_ids(),
            Err(_) => ids_in(&self.secrets_file(), "id"),
        };
        let mut lists = file::entries(&self.logins_dir());
        lists.extend([self.backup_secrets_file(), self.keyring_leftovers_file()]);
        for path in lists {
            ids.extend(ids_in(&path, "keyring_id"));
        }
        ids.sort();
        ids.dedup();
        ids
    }

    /// Deletes this store's entries. If the keyring does not, their ids are noted in
    /// [`Self::keyring_leftovers_file`] for the next try, and the inner error says why.
    pub fn purge_keyring(&self) -> Result<Result<(), KeyringError>, Error> {
        let ids = self.keyring_ids();
        let deleted = keyring::delete_all(&self.keyring_owner(), &ids);
        if deleted.is_ok() || ids.is_empty() {
            file::remove_if_present(&self.keyring_leftovers_file())?;
            return Ok(Ok(()));
        }
        let listed: Value = ids.iter().map(|id| json!({ "keyring_id": id })).collect();
        file::write_json(&self.keyring_leftovers_file(), &listed)?;
        Ok(deleted)
    }

    pub fn keyring_leftovers_file(&self) -> PathBuf {
        self.data_dir.join("left-in-keyring.json")
    }
}

/// Searches a JSON file as text, so that a damaged one still gives up its ids.
fn ids_in(path: &Path, key: &str) -> Vec<String> {
    let bytes = file::read(path, file::MAX_FILE_BYTES).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut ids = Vec::new();
    for after_key in text.split(&format!("\"{key}\"")).skip(1) {
        let value = after_key.trim_start_matches([':', ' ', '"']);
        if let Some(id) = value.get(..ID_LENGTH)
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            ids.push(id.to_owned());
        }
    }
    ids
}
