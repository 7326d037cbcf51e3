//! Stores, lists and removes secrets. No function here returns a stored value.

use std::path::PathBuf;

use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::ChangeEvent;
use stockade_store::{SecretName, SecretRemoval, Secrets};
use stockade_types::{check_name, check_variable};
use zeroize::Zeroizing;

use crate::addons::NotApplied;
use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub use stockade_store::{KeyringError, SecretStorage};

/// Half of what the kernel lets one variable hold.
pub const MAX_SECRET_BYTES: usize = 64 * 1024;

/// Names a secret: one addon's own, or else a shared one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecretId {
    addon: Option<String>,
    name: String,
}

impl SecretId {
    pub fn parse(name: &str, addon: Option<&str>) -> Result<Self, Error> {
        check_variable(name).map_err(Error::BadArgument)?;
        if let Some(addon) = addon {
            check_name(addon).map_err(Error::BadArgument)?;
        }
        Ok(Self::of(SecretName { addon, name }))
    }

    pub(crate) fn own(addon: &str, name: &str) -> Self {
        Self::of(SecretName { addon: Some(addon), name })
    }

    fn of(secret: SecretName<'_>) -> Self {
        Self { addon: secret.addon.map(str::to_owned), name: secret.name.to_owned() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn addon(&self) -> Option<&str> {
        self.addon.as_deref()
    }

    /// The error for a front end that needs this secret and has nobody to ask for it.
    pub fn missing(&self) -> Error {
        let name = self.name.clone();
        match self.addon.clone() {
            Some(addon) => stockade_install::Error::MissingSecret { addon, name }.into(),
            None => stockade_store::Error::NoSecret(name).into(),
        }
    }

    fn in_store(&self) -> SecretName<'_> {
        SecretName { addon: self.addon(), name: &self.name }
    }
}

/// Text that a variable can hold.
pub struct SecretValue(pub(crate) Zeroizing<String>);

impl SecretValue {
    /// Drops the white space around the text.
    pub fn parse(typed: &str) -> Result<Self, Error> {
        let value = typed.trim();
        if value.is_empty() {
            return Err(Error::EmptySecret);
        }
        if value.len() > MAX_SECRET_BYTES {
            return Err(Error::SecretTooLong);
        }
        if value.contains('\0') {
            return Err(Error::ZeroByteInSecret);
        }
        Ok(Self(value.to_owned().into()))
    }
}

pub struct StoredSecret {
    pub id: SecretId,
    pub kept_in: SecretStorage,
    pub used_by: Vec<String>,
}

pub fn list(ops: &Ops) -> Result<Vec<StoredSecret>, Error> {
    let secrets = ops.store().secrets()?;
    let config = ops.config()?;
    let describe = |(secret, kept_in)| StoredSecret {
        id: SecretId::of(secret),
        kept_in,
        used_by: addons_using(&config, &secrets, secret),
    };
    Ok(secrets.all().map(describe).collect())
}

/// The names alone, which can be read while the config is broken.
pub fn names(ops: &Ops) -> Result<Vec<String>, Error> {
    Ok(ops.store().secrets()?.all().map(|(secret, _)| secret.name.to_owned()).collect())
}

/// The first secret that the entry is granted and that is not stored yet.
pub fn next_missing(ops: &Ops, server: &ServerEntry) -> Result<Option<SecretId>, Error> {
    if server.secrets.is_empty() {
        return Ok(None);
    }
    let stored = ops.store().secrets()?;
    let missing =
        server.secrets.iter().find(|granted| stored.resolve(&server.name, &granted.name).is_none());
    Ok(missing.map(|granted| SecretId::of(SecretName { addon: None, name: &granted.name })))
}

fn addons_using(config: &Config, secrets: &Secrets, secret: SecretName<'_>) -> Vec<String> {
    let uses_it = |server: &&ServerEntry| {
        let mut granted = server.secrets.iter();
        granted.any(|granted| secrets.resolve(&server.name, &granted.name) == Some(secret))
    };
    config.servers().filter(uses_it).map(|server| server.name.to_string()).collect()
}

/// Stores a secret. That needs no consent, since an addon gets a secret only by a grant.
pub struct StoreSecret {
    id: SecretId,
    value: SecretValue,
    wanted: SecretStorage,
}

/// Where a secret was stored.
pub enum Place {
    Keyring,
    File(PathBuf),
    /// The keyring was wanted, and none is running.
    FallbackFile(PathBuf),
}

impl Place {
    pub(crate) fn of(storage: SecretStorage, wanted: SecretStorage, file: PathBuf) -> Self {
        match (storage, wanted) {
            (SecretStorage::Keyring, _) => Self::Keyring,
            (SecretStorage::File, SecretStorage::File) => Self::File(file),
            (SecretStorage::File, SecretStorage::Keyring) => Self::FallbackFile(file),
        }
    }
}

impl StoreSecret {
    pub fn plan(id: SecretId, value: SecretValue, wanted: SecretStorage) -> Self {
        Self { id, value, wanted }
    }
}

impl Plan for StoreSecret {
    type Outcome = Place;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Place>, Error> {
        let store = ops.store();
        if let Some(addon) = self.id.addon() {
            NotApplied::reserve(ops, addon)?;
        }
        let storage = store.set_secret(self.id.in_store(), &self.value.0, self.wanted)?;
        let place = Place::of(storage, self.wanted, store.secrets_file());
        let SecretId { addon, name } = self.id;
        Ok(Done::logged(place, [ChangeEvent::SecretSet { name, addon }]))
    }
}

/// Stores the secrets that an addon was tried with as its own, exactly as it had them. Returns where
/// they went, if there were any.
pub(crate) fn store_pending(ops: &Ops, addon: &str) -> Result<Option<Place>, Error> {
    let mut place = None;
    for (name, value) in &ops.user().pending_secrets {
        let id = SecretId::own(addon, name);
        let plan = StoreSecret::plan(id, SecretValue(value.clone()), SecretStorage::Keyring);
        place = Some(commit_unasked(ops, plan)?);
    }
    Ok(place)
}

pub struct RemoveSecret {
    id: SecretId,
    used_by: Vec<String>,
    has_shared_fallback: bool,
}

pub struct SecretRemoved {
    /// Why the value stays behind in the keyring, if it does.
    pub left_in_keyring: Option<KeyringError>,
}

impl RemoveSecret {
    pub fn plan(ops: &Ops, id: SecretId) -> Result<Self, Error> {
        let secrets = ops.store().secrets()?;
        let config = ops.config()?;
        let is_stored = |wanted| secrets.all().any(|(stored, _)| stored == wanted);
        if !is_stored(id.in_store()) {
            return Err(Error::NoSecretToRemove(id.name));
        }
        let used_by = addons_using(&config, &secrets, id.in_store());
        let has_shared_fallback =
            id.addon.is_some() && is_stored(SecretName { addon: None, name: &id.name });
        Ok(Self { id, used_by, has_shared_fallback })
    }

    /// The addons that will get the shared secret of the same name in place of their own.
    pub fn addons_falling_back(&self) -> &[String] {
        if self.has_shared_fallback { &self.used_by } else { &[] }
    }
}

impl Plan for RemoveSecret {
    type Outcome = SecretRemoved;

    fn consent(&self) -> Consent {
        if self.used_by.is_empty() {
            return Consent::NotNeeded;
        }
        let addons = self.used_by.join(", ");
        Consent::Confirm(format!("{} is used by {addons}. Delete it?", self.id.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<SecretRemoved>, Error> {
        let left_in_keyring = match ops.store().remove_secret(self.id.in_store())? {
            SecretRemoval::Complete => None,
            SecretRemoval::LeftInKeyring(error) => Some(error),
        };
        let SecretId { addon, name } = self.id;
        let event = ChangeEvent::SecretRemoved { name, addon };
        Ok(Done::logged(SecretRemoved { left_in_keyring }, [event]))
    }
}
