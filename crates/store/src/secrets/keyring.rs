//! The desktop's keyring, through the Secret Service on the session's D-Bus.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use secret_service::{EncryptionType, Error, Item, SecretService};
use tokio::time::timeout;
use zeroize::Zeroizing;

use crate::KeyringError;

/// This leaves a person time to unlock the keyring.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const APPLICATION: (&str, &str) = ("application", "stockade");
const OWNER: &str = "store";

impl From<Error> for KeyringError {
    fn from(error: Error) -> Self {
        Self::Refused(error.to_string())
    }
}

/// Whether a keyring is running, and would take a value without asking anybody.
pub(crate) fn is_unlocked() -> bool {
    let is_locked = with_service(async |service| {
        Ok(service.get_default_collection().await?.is_locked().await?)
    });
    matches!(is_locked, Ok(false))
}

/// `owner` names the store that the entry belongs to, since several may share one keyring.
pub(crate) fn save(owner: &str, id: &str, label: &str, value: &str) -> Result<(), KeyringError> {
    with_service(async |service| {
        let collection =
            service.get_default_collection().await.map_err(|_| KeyringError::Absent)?;
        if collection.is_locked().await? {
            collection.unlock().await?;
        }
        let replace_existing = true;
        let mut attributes = attributes(id);
        attributes.insert(OWNER, owner);
        collection
            .create_item(label, attributes, value.as_bytes(), replace_existing, "text/plain")
            .await?;
        Ok(())
    })
}

pub(crate) fn load(id: &str) -> Result<Zeroizing<String>, KeyringError> {
    with_service(async |service| {
        let bytes = Zeroizing::new(find_and_unlock(service, id).await?.get_secret().await?);
        Ok(String::from_utf8_lossy(&bytes).into_owned().into())
    })
}

/// Reads those of the entries that can be read without asking anybody.
pub(crate) fn load_unlocked(
    ids: &[String],
) -> Result<BTreeMap<String, Zeroizing<String>>, KeyringError> {
    with_service(async |service| {
        let mut values = BTreeMap::new();
        for id in ids {
            if let Some(item) = service.search_items(attributes(id)).await?.unlocked.pop() {
                let bytes = Zeroizing::new(item.get_secret().await?);
                values.insert(id.clone(), String::from_utf8_lossy(&bytes).into_owned().into());
            }
        }
        Ok(values)
    })
}

/// Deletes these entries, and any other that was saved for `owner`.
pub(crate) fn delete_all(owner: &str, ids: &[String]) -> Result<(), KeyringError> {
    with_service(async |service| {
        let mut searches = vec![HashMap::from([APPLICATION, (OWNER, owner)])];
        searches.extend(ids.iter().map(|id| attributes(id)));
        for search in searches {
            let found = service.search_items(search).await?;
            for item in &found.locked {
                item.unlock().await?;
            }
            for item in found.locked.iter().chain(&found.unlocked) {
                item.delete().await?;
            }
        }
        Ok(())
    })
}

pub(crate) fn delete(id: &str) -> Result<(), KeyringError> {
    match with_service(async |service| Ok(find_and_unlock(service, id).await?.delete().await?)) {
        Err(KeyringError::Gone) => Ok(()),
        other => other,
    }
}

fn attributes(id: &str) -> HashMap<&str, &str> {
    [APPLICATION, ("id", id)].into()
}

async fn find_and_unlock<'s>(
    service: &'s SecretService<'_>,
    id: &str,
) -> Result<Item<'s>, KeyringError> {
    let mut found = service.search_items(attributes(id)).await?;
    if let Some(item) = found.locked.pop() {
        item.unlock().await?;
        return Ok(item);
    }
    found.unlocked.pop().ok_or(KeyringError::Gone)
}

/// Runs a request on a new thread, since the caller's thread may be running another runtime.
fn with_service<T: Send>(
    request: impl AsyncFnOnce(&SecretService<'_>) -> Result<T, KeyringError> + Send,
) -> Result<T, KeyringError> {
    let not_asked = || KeyringError::Refused("it could not be asked".to_owned());
    std::thread::scope(|scope| {
        let spawned = std::thread::Builder::new().spawn_scoped(scope, || block_on(request));
        let thread = spawned.map_err(|_| not_asked())?;
        thread.join().map_err(|_| not_asked())?
    })
}

fn block_on<T>(
    request: impl AsyncFnOnce(&SecretService<'_>) -> Result<T, KeyringError>,
) -> Result<T, KeyringError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| KeyringError::Refused(error.to_string()))?;
    runtime.block_on(async {
        let connecting = SecretService::connect(EncryptionType::Dh);
        let Ok(Ok(service)) = timeout(CONNECT_TIMEOUT, connecting).await else {
            return Err(KeyringError::Absent);
        };
        match timeout(REQUEST_TIMEOUT, request(&service)).await {
            Ok(result) => result,
            Err(_) => Err(KeyringError::Refused("it stayed locked".to_owned())),
        }
    })
}
