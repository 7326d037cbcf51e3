//! Stored secrets. `secrets.json` lists them all, and holds the values that no keyring does.

#[cfg_attr(target_os = "macos", path = "keychain.rs")]
mod keyring;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::server::ServerEntry;
use zeroize::Zeroizing;

use crate::{Error, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum KeyringError {
    #[error("no keyring is running")]
    Absent,
    #[error("the keyring no longer has it")]
    Gone,
    #[error("the keyring refused: {0}")]
    Refused(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Secrets {
    format_version: u64,
    /// By `NAME`, or by `ADDON/NAME` for one addon's own.
    secrets: BTreeMap<String, Secret>,
}

#[derive(Serialize, Deserialize)]
struct Secret {
    /// New with each value, and its key in the keyring.
    id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    value: Option<Zeroizing<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeping {
    Keyring,
    File,
}

/// An addon's own secret comes before a shared one of that name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SecretName<'a> {
    pub addon: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> SecretName<'a> {
    fn key(self) -> String {
        self.addon.map_or_else(|| self.name.to_owned(), |addon| format!("{addon}/{}", self.name))
    }

    fn of_key(key: &'a str) -> Self {
        let (addon, name) = key.split_once('/').unzip();
        Self { addon, name: name.unwrap_or(key) }
    }
}

impl Secrets {
    pub fn all(&self) -> impl Iterator<Item = (SecretName<'_>, Keeping)> {
        let keeping =
            |secret: &Secret| if secret.value.is_some() { Keeping::File } else { Keeping::Keyring };
        self.secrets.iter().map(move |(key, secret)| (SecretName::of_key(key), keeping(secret)))
    }

    /// The stored secret that an addon's grant of `name` means.
    pub fn meant<'a>(&self, addon: &'a str, name: &'a str) -> Option<SecretName<'a>> {
        let both = [Some(addon), None].map(|addon| SecretName { addon, name });
        both.into_iter().find(|secret| self.secrets.contains_key(&secret.key()))
    }

    pub fn value(&self, addon: &str, name: &str) -> Result<Zeroizing<String>, Error> {
        let secret = self.find(addon, name).ok_or_else(|| Error::NoSecret(name.to_owned()))?;
        let stored = secret.value.clone().map_or_else(|| keyring::load(&secret.id), Ok);
        stored.map_err(|source| Error::Keyring { name: name.to_owned(), source })
    }

    /// Changes when one of the entry's secrets is set or removed.
    pub fn stamp(&self, server: &ServerEntry) -> String {
        let found =
            server.secrets.iter().filter_map(|secret| self.find(&server.name, &secret.name));
        found.map(|secret| secret.id.as_str()).collect()
    }

    fn find(&self, addon: &str, name: &str) -> Option<&Secret> {
        self.secrets.get(&self.meant(addon, name)?.key())
    }
}

impl Store {
    pub fn secrets_file(&self) -> PathBuf {
        self.data_dir.join("secrets.json")
    }

    pub fn secrets(&self) -> Result<Secrets, Error> {
        let path = self.secrets_file();
        let Some(secrets) = file::read_json::<Secrets>(
            &path,
            "restore it, or delete it and set each secret again",
        )?
        else {
            return Ok(Secrets::default());
        };
        check_format(secrets.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(secrets)
    }

    /// Uses the keyring where one is running, unless `wanted` says otherwise.
    pub fn set_secret(
        &self,
        name: SecretName<'_>,
        value: &str,
        wanted: Keeping,
    ) -> Result<Keeping, Error> {
        self.secrets()?;
        let id = crate::keys::random_hex::<16>(&self.secrets_file())?;
        let label = format!("Stockade: {}", name.key());
        let keeping = match (wanted == Keeping::Keyring).then(|| keyring::save(&id, &label, value))
        {
            Some(Ok(())) => Keeping::Keyring,
            None | Some(Err(KeyringError::Absent)) => Keeping::File,
            Some(Err(source)) => return Err(Error::Keyring { name: name.name.to_owned(), source }),
        };
        let value = (keeping == Keeping::File).then(|| value.to_owned().into());
        let replaced = self.change_secrets(|all| all.insert(name.key(), Secret { id, value }))?;
        if let Some(Secret { id, value: None }) = replaced {
            let _ = keyring::delete(&id);
        }
        Ok(keeping)
    }

    /// The inner error is why a value stays behind in the keyring, where nothing refers to it.
    pub fn remove_secret(&self, name: SecretName<'_>) -> Result<Result<(), KeyringError>, Error> {
        let removed = self.change_secrets(|all| all.remove(&name.key()))?;
        let Secret { id, value } = removed.ok_or_else(|| Error::NoSecret(name.name.to_owned()))?;
        Ok(if value.is_none() { keyring::delete(&id) } else { Ok(()) })
    }

    fn change_secrets<T>(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Secret>) -> T,
    ) -> Result<T, Error> {
        let _locked = self.lock()?;
        let mut secrets = self.secrets()?.secrets;
        let result = change(&mut secrets);
        file::write_json(
            &self.secrets_file(),
            &Secrets { format_version: FORMAT_VERSION, secrets },
        )?;
        Ok(result)
    }
}
