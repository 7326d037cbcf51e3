//! Stored secrets. `secrets.json` lists them all, and holds the values that no keyring does.

mod in_backups;
#[cfg_attr(target_os = "macos", path = "keychain.rs")]
pub(crate) mod keyring;
mod purge;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::server::ServerEntry;
use stockade_types::sha256_hex;
use zeroize::Zeroizing;

use crate::keys::random_hex;
use crate::{Error, KeyringError, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Secrets {
    format_version: u64,
    /// The key is `NAME` for a shared secret, and `ADDON/NAME` for a secret of one addon.
    secrets: BTreeMap<String, Secret>,
}

#[derive(Serialize, Deserialize)]
struct Secret {
    /// A random id that changes whenever the value is set. The keyring knows the secret by this id.
    id: String,
    /// The value, unless the keyring holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    value: Option<Zeroizing<String>>,
}

/// Where a secret's value is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretStorage {
    Keyring,
    File,
}

/// The name of a stored secret, which either belongs to one addon or is shared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SecretName<'a> {
    pub addon: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> SecretName<'a> {
    fn key(self) -> String {
        match self.addon {
            Some(addon) => format!("{addon}/{}", self.name),
            None => self.name.to_owned(),
        }
    }

    fn of_key(key: &'a str) -> Self {
        match key.split_once('/') {
            Some((addon, name)) => Self { addon: Some(addon), name },
            None => Self { addon: None, name: key },
        }
    }
}

impl Secret {
    fn storage(&self) -> SecretStorage {
        if self.value.is_some() { SecretStorage::File } else { SecretStorage::Keyring }
    }

    fn delete_from_keyring(&self) -> Result<(), KeyringError> {
        match self.storage() {
            SecretStorage::Keyring => keyring::delete(&self.id),
            SecretStorage::File => Ok(()),
        }
    }
}

impl Secrets {
    pub fn all(&self) -> impl Iterator<Item = (SecretName<'_>, SecretStorage)> {
        self.secrets.iter().map(|(key, secret)| (SecretName::of_key(key), secret.storage()))
    }

    /// Finds the stored secret that an addon gets when it is granted `name`. The addon's own secret
    /// takes precedence over a shared one.
    pub fn resolve<'a>(&self, addon: &'a str, name: &'a str) -> Option<SecretName<'a>> {
        let own = SecretName { addon: Some(addon), name };
        let shared = SecretName { addon: None, name };
        [own, shared].into_iter().find(|secret| self.secrets.contains_key(&secret.key()))
    }

    pub fn value(&self, addon: &str, name: &str) -> Result<Zeroizing<String>, Error> {
        let secret = self.find(addon, name).ok_or_else(|| Error::NoSecret(name.to_owned()))?;
        if let Some(value) = &secret.value {
            return Ok(value.clone());
        }
        keyring::load(&secret.id).map_err(|source| Error::Keyring { name: name.to_owned(), source })
    }

    /// The values that no keyring holds.
    pub fn values_in_file(&self) -> impl Iterator<Item = &str> {
        self.secrets.values().filter_map(|secret| Some(secret.value.as_ref()?.as_str()))
    }

    fn keyring_ids(&self) -> Vec<String> {
        let in_keyring = self.secrets.values().filter(|secret| secret.value.is_none());
        in_keyring.map(|secret| secret.id.clone()).collect()
    }

    /// A text that changes whenever one of the entry's secrets is set or removed.
    pub fn version_for(&self, server: &ServerEntry) -> String {
        let found =
            server.secrets.iter().filter_map(|secret| self.find(&server.name, &secret.name));
        found.map(|secret| secret.id.as_str()).collect()
    }

    fn find(&self, addon: &str, name: &str) -> Option<&Secret> {
        self.secrets.get(&self.resolve(addon, name)?.key())
    }
}

/// What became of a removed secret's value.
#[derive(Debug)]
pub enum SecretRemoval {
    Complete,
    /// The secret is no longer listed, but the keyring did not delete the value.
    LeftInKeyring(KeyringError),
}

impl Store {
    pub fn secrets_file(&self) -> PathBuf {
        self.data_dir.join("secrets.json")
    }

    pub fn secrets(&self) -> Result<Secrets, Error> {
        let path = self.secrets_file();
        let repair = "restore it, or delete it and set each secret again";
        let Some(secrets) = file::read_json::<Secrets>(&path, repair)? else {
            return Ok(Secrets::default());
        };
        check_format(secrets.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(secrets)
    }

    /// Stores a secret, and returns where its value went. If the keyring is preferred and none is
    /// running, the value goes to the file.
    pub fn set_secret(
        &self,
        name: SecretName<'_>,
        value: &str,
        preferred: SecretStorage,
    ) -> Result<SecretStorage, Error> {
        // A corrupt file must fail this call before the keyring gains a value that nothing lists.
        self.secrets()?;
        let id = random_hex::<16>(&self.secrets_file())?;
        let storage = match preferred {
            SecretStorage::Keyring => try_keyring(self, &id, name, value)?,
            SecretStorage::File => SecretStorage::File,
        };
        let value = match storage {
            SecretStorage::Keyring => None,
            SecretStorage::File => Some(Zeroizing::new(value.to_owned())),
        };
        let replaced = self.change_secrets(|all| all.insert(name.key(), Secret { id, value }))?;
        if let Some(replaced) = replaced {
            // The new value is in force, whether or not the keyring gives up the previous one.
            let _ = replaced.delete_from_keyring();
        }
        Ok(storage)
    }

    pub fn remove_secret(&self, name: SecretName<'_>) -> Result<SecretRemoval, Error> {
        let removed = self.change_secrets(|all| all.remove(&name.key()))?;
        let removed = removed.ok_or_else(|| Error::NoSecret(name.name.to_owned()))?;
        match removed.delete_from_keyring() {
            Ok(()) => Ok(SecretRemoval::Complete),
            Err(error) => Ok(SecretRemoval::LeftInKeyring(error)),
        }
    }

    /// Reads the values that the keyring holds, as far as that asks nobody to unlock it.
    pub fn values_in_keyring(&self) -> Result<Vec<Zeroizing<String>>, Error> {
        let ids = self.secrets()?.keyring_ids();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        Ok(keyring::load_unlocked(&ids).unwrap_or_default().into_values().collect())
    }

    /// What this store's entries in the keyring are tagged with.
    pub(crate) fn keyring_owner(&self) -> String {
        sha256_hex(self.data_dir.as_os_str().as_encoded_bytes())
    }

    fn change_secrets<T>(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Secret>) -> T,
    ) -> Result<T, Error> {
        let _write_lock = self.lock()?;
        let mut secrets = self.secrets()?.secrets;
        let result = change(&mut secrets);
        file::write_json(
            &self.secrets_file(),
            &Secrets { format_version: FORMAT_VERSION, secrets },
        )?;
        Ok(result)
    }
}

/// Saves a value in the keyring. Returns [`SecretStorage::File`] if no keyring is running.
fn try_keyring(
    store: &Store,
    id: &str,
    name: SecretName<'_>,
    value: &str,
) -> Result<SecretStorage, Error> {
    match keyring::save(&store.keyring_owner(), id, &format!("Stockade: {}", name.key()), value) {
        Ok(()) => Ok(SecretStorage::Keyring),
        Err(KeyringError::Absent) => Ok(SecretStorage::File),
        Err(source) => Err(Error::Keyring { name: name.name.to_owned(), source }),
    }
}
