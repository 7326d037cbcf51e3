//! The OAuth logins of remote addons. Each has a file, and its tokens are in the keyring where
//! there is one. All but [`Store::login`] may wait for the keyring, or for another process.

mod login_file;

use std::fs::File;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;
use zeroize::Zeroizing;

pub use self::login_file::StoredLogin;
use crate::keys::random_hex;
use crate::secrets::keyring;
use crate::{Error, KeyringError, SecretRemoval, SecretStorage, Store, file};

impl Store {
    /// Reads the addon's login, without the tokens that the keyring holds. Returns the default if
    /// there is none, or if the stored login was made for another address.
    pub fn login<T: DeserializeOwned>(
        &self,
        server: &ServerEntry,
    ) -> Result<StoredLogin<T>, Error> {
        match login_file::read(&self.login_file(&server.name))? {
            Some(stored) if stored.url == url_of(server) => Ok(stored.login),
            _ => Ok(StoredLogin::default()),
        }
    }

    /// Reads the addon's login with its tokens. It has none if the keyring has lost them.
    pub fn login_with_tokens<T: DeserializeOwned>(
        &self,
        server: &ServerEntry,
    ) -> Result<StoredLogin<T>, Error> {
        let mut missing_id = None;
        loop {
            let mut login = self.login(server)?;
            let Some(id) = &login.keyring_id else { return Ok(login) };
            match keyring::load(id) {
                Ok(json) => {
                    login.tokens = serde_json::from_str(&json).ok();
                    return Ok(login);
                }
                Err(_) if missing_id.as_ref() != Some(id) && self.has_replaced(server, id) => {
                    missing_id = login.keyring_id;
                }
                Err(KeyringError::Gone) => return Ok(login),
                Err(source) => return Err(keyring_error(server, source)),
            }
        }
    }

    /// Whether another process has replaced or removed the tokens of this id.
    fn has_replaced(&self, server: &ServerEntry, id: &str) -> bool {
        self.login::<Value>(server).is_ok_and(|login| login.keyring_id.as_deref() != Some(id))
    }

    /// Stores a new login, and returns where its tokens went. If the keyring is preferred and none
    /// is running, they go to the file.
    pub fn save_login<T: Serialize>(
        &self,
        server: &ServerEntry,
        tokens: T,
        preferred: SecretStorage,
    ) -> Result<SecretStorage, Error> {
        let stays_in_file = preferred == SecretStorage::File;
        let keyring_id = match preferred {
            SecretStorage::Keyring => self.put_in_keyring(server, &tokens)?,
            SecretStorage::File => None,
        };
        let storage =
            if keyring_id.is_some() { SecretStorage::Keyring } else { SecretStorage::File };
        let login =
            StoredLogin { tokens: Some(tokens), challenge: None, keyring_id, stays_in_file };
        let saved =
            self.lock_login(&server.name).and_then(|lock| self.replace(server, &login, lock));
        if saved.is_err() {
            discard(login.keyring_id.as_deref());
        }
        saved.map(|()| storage)
    }

    /// Changes a login's tokens while no other process can, since a refresh token may work only
    /// once. Returns the login as it is afterwards. `change` is not called if there are no tokens.
    pub fn change_tokens<T: Serialize + DeserializeOwned + Clone + PartialEq>(
        &self,
        server: &ServerEntry,
        change: impl FnOnce(&mut T),
    ) -> Result<StoredLogin<T>, Error> {
        // A person may have to unlock the keyring, and other processes must not wait for that.
        self.login_with_tokens::<T>(server)?;
        let lock = self.lock_login(&server.name)?;
        let before = self.login_with_tokens::<T>(server)?;
        let mut login = before.clone();
        let Some(tokens) = &mut login.tokens else { return Ok(login) };
        change(tokens);
        if before.tokens.as_ref() == Some(tokens) {
            return Ok(login);
        }
        if before.keyring_id.is_some() {
            // The issuer may have voided the old tokens, so the file is better than losing the new.
            login.keyring_id = self.put_in_keyring(server, tokens).unwrap_or_default();
        }
        // A logout does not wait for the lock, and must not be undone.
        if !self.login_file(&server.name).exists() {
            discard(login.keyring_id.as_deref());
            return Ok(StoredLogin::default());
        }
        self.replace(server, &login, lock)?;
        Ok(login)
    }

    /// Keeps a refusal's `WWW-Authenticate` header, which says what the next login has to ask for.
    pub fn save_challenge(&self, server: &ServerEntry, challenge: String) -> Result<(), Error> {
        let lock = self.lock_login(&server.name)?;
        let mut login = self.login::<Value>(server)?;
        login.challenge = Some(challenge);
        self.replace(server, &login, lock)
    }

    /// Moves tokens that are in the file for want of a keyring, if an unlocked one is running now.
    pub fn move_login_to_keyring(&self, server: &ServerEntry) -> Result<(), Error> {
        if !keyring::is_unlocked() {
            return Ok(());
        }
        let lock = self.lock_login(&server.name)?;
        let mut login = self.login::<Value>(server)?;
        if !login.wants_keyring() {
            return Ok(());
        }
        login.keyring_id = self.put_in_keyring(server, &login.tokens)?;
        self.replace(server, &login, lock)
    }

    /// Removes a login, even one whose file is corrupt. It ends before any wait.
    pub fn remove_login(&self, addon: &AddonName) -> Result<SecretRemoval, Error> {
        let path = self.login_file(addon);
        if path.symlink_metadata().is_err() {
            return Ok(SecretRemoval::Complete);
        }
        let mut ids = Vec::from_iter(self.keyring_id(addon));
        file::remove_if_present(&path)?;
        // A gateway may have been about to write the file.
        if let Ok(_lock) = self.lock_login(addon) {
            ids.extend(self.keyring_id(addon));
            file::remove_if_present(&path)?;
        }
        match ids.iter().try_for_each(|id| keyring::delete(id)) {
            Ok(()) => Ok(SecretRemoval::Complete),
            Err(error) => Ok(SecretRemoval::LeftInKeyring(error)),
        }
    }

    pub fn login_file(&self, addon: &AddonName) -> PathBuf {
        self.logins_dir().join(format!("{addon}.json"))
    }

    pub(crate) fn logins_dir(&self) -> PathBuf {
        self.addons_dir().join("logins")
    }

    /// The lock is held until the returned file is closed.
    fn lock_login(&self, addon: &AddonName) -> Result<File, Error> {
        let path = self.login_file(addon).with_extension("lock");
        file::create_private_dir(&self.logins_dir())?;
        let lock = File::create(&path).map_err(Error::io("lock", &path))?;
        file::lock(&lock, &path)?;
        Ok(lock)
    }

    /// Writes the file, gives up the lock, and deletes the tokens that the file no longer names.
    fn replace<T: Serialize>(
        &self,
        server: &ServerEntry,
        login: &StoredLogin<T>,
        lock: File,
    ) -> Result<(), Error> {
        let previous_id = self.keyring_id(&server.name);
        login_file::write(&self.login_file(&server.name), url_of(server), login)?;
        drop(lock);
        if previous_id != login.keyring_id {
            discard(previous_id.as_deref());
        }
        Ok(())
    }

    /// The id that the file names, whichever address its login was made for.
    fn keyring_id(&self, addon: &AddonName) -> Option<String> {
        login_file::read::<Value>(&self.login_file(addon)).ok()??.login.keyring_id
    }

    /// Returns the tokens' new id, or `None` if no keyring is running.
    fn put_in_keyring(
        &self,
        server: &ServerEntry,
        tokens: &impl Serialize,
    ) -> Result<Option<String>, Error> {
        let path = self.login_file(&server.name);
        let id = random_hex::<16>(&path)?;
        let json = serde_json::to_string(tokens).map_err(std::io::Error::from);
        let json = Zeroizing::new(json.map_err(Error::io("write", &path))?);
        let label = format!("Stockade: the login of {}", server.name);
        match keyring::save(&self.keyring_owner(), &id, &label, &json) {
            Ok(()) => Ok(Some(id)),
            Err(KeyringError::Absent) => Ok(None),
            Err(source) => Err(keyring_error(server, source)),
        }
    }
}

/// Deletes tokens that no file names. They are out of use whether or not the keyring gives them up.
fn discard(keyring_id: Option<&str>) {
    if let Some(id) = keyring_id {
        let _ = keyring::delete(id);
    }
}

fn keyring_error(server: &ServerEntry, source: KeyringError) -> Error {
    Error::LoginInKeyring { addon: server.name.clone(), source }
}

/// The address that a login is good for. It is empty for a local addon.
fn url_of(server: &ServerEntry) -> &str {
    server.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str())
}
