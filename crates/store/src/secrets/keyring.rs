//! The desktop's keyring, through the Secret Service on the session's D-Bus.

use std::collections::HashMap;
use std::time::Duration;

use secret_service::{EncryptionType, Error, Item, SecretService};
use zeroize::Zeroizing;

use super::KeyringError;

/// Long enough for a person to unlock it.
const PATIENCE: Duration = Duration::from_secs(120);
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

impl From<Error> for KeyringError {
    fn from(error: Error) -> Self {
        Self::Refused(error.to_string())
    }
}

pub(super) fn save(id: &str, label: &str, value: &str) -> Result<(), KeyringError> {
    with_service(async |service| {
        let collection =
            service.get_default_collection().await.map_err(|_| KeyringError::Absent)?;
        if collection.is_locked().await? {
            collection.unlock().await?;
        }
        collection.create_item(label, attributes(id), value.as_bytes(), true, "text/plain").await?;
        Ok(())
    })
}

pub(super) fn load(id: &str) -> Result<Zeroizing<String>, KeyringError> {
    with_service(async |service| {
        let bytes = Zeroizing::new(unlocked(service, id).await?.get_secret().await?);
        Ok(String::from_utf8_lossy(&bytes).into_owned().into())
    })
}

pub(super) fn delete(id: &str) -> Result<(), KeyringError> {
    match with_service(async |service| Ok(unlocked(service, id).await?.delete().await?)) {
        Err(KeyringError::Gone) => Ok(()),
        other => other,
    }
}

fn attributes(id: &str) -> HashMap<&str, &str> {
    [("application", "stockade"), ("id", id)].into()
}

async fn unlocked<'s>(service: &'s SecretService<'_>, id: &str) -> Result<Item<'s>, KeyringError> {
    let mut found = service.search_items(attributes(id)).await?;
    if let Some(item) = found.locked.pop() {
        item.unlock().await?;
        return Ok(item);
    }
    found.unlocked.pop().ok_or(KeyringError::Gone)
}

/// On a thread of its own, since the caller's may be running another runtime.
fn with_service<T: Send>(
    work: impl AsyncFnOnce(&SecretService<'_>) -> Result<T, KeyringError> + Send,
) -> Result<T, KeyringError> {
    let refused = |why: &str| KeyringError::Refused(why.to_owned());
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|error| refused(&error.to_string()))?.block_on(async {
            let connected =
                tokio::time::timeout(CONNECT_PATIENCE, SecretService::connect(EncryptionType::Dh));
            let service = connected.await.ok().and_then(Result::ok).ok_or(KeyringError::Absent)?;
            tokio::time::timeout(PATIENCE, work(&service))
                .await
                .map_err(|_| refused("it stayed locked"))?
        })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run).ok();
        thread
            .and_then(|thread| thread.join().ok())
            .unwrap_or(Err(refused("it could not be asked")))
    })
}
