//! Changes to an addon that is already installed.

use stockade_launch::remove_tree;
use stockade_store::{Store, file};
use stockade_types::{AddonName, ExtensionId};

use crate::{Error, staging};

/// Its `{data}`, its log and its own secrets stay unless `purge` is set, which also clears those of an addon
/// that was removed earlier.
pub fn remove(unlocked: &Store, name: &str, purge: bool) -> Result<(), Error> {
    let store = unlocked.lock()?;
    let (mut installed, mut config) = (store.installed()?, store.edit_config()?);
    let record = installed.addons.remove(name);
    let owned = record.as_ref().map(|record| record.gateway_server.as_str());
    let owned = owned.filter(|owned| !owned.is_empty()).unwrap_or(name);
    if config.check()?.entry(owned).is_some() {
        config.remove_server(owned);
        config.save()?;
    }
    if record.is_some() {
        store.save_installed(&installed).inspect_err(|_| drop(config.restore()))?;
    }
    // An entry with a mistake can have any name, and only a valid one is safe in a path.
    let valid_name = name.parse::<AddonName>().ok();
    if let Some(name) = &valid_name {
        store.save_receipts(name, Vec::new())?;
        file::remove_if_present(&store.login_file(name))?;
        store.denial_log(name).delete()?;
        store.note_imported(name, None)?;
    }
    staging::sweep(&store);
    if purge && let Some(name) = &valid_name {
        let _ = remove_tree(&store.masks_dir(&ExtensionId::Addon(name.clone())));
        let home = store.addon_home(name);
        remove_tree(&home).map_err(stockade_store::Error::io("delete", &home))?;
        store.addon_log(name).delete()?;
        // Setting a secret takes the lock too.
        drop(store);
        for (secret, _) in
            unlocked.secrets()?.all().filter(|(secret, _)| secret.addon == Some(name.as_str()))
        {
            let _ = unlocked.remove_secret(secret)?;
        }
    }
    Ok(())
}

pub fn set_enabled(store: &Store, name: &str, enabled: bool) -> Result<(), Error> {
    let config = store.config()?;
    config.entry(name).ok_or_else(|| Error::not_installed(name, &config))?;
    let store = store.lock()?;
    let mut config = store.edit_config()?;
    config.set_in_server(name, "enabled", &enabled.into());
    Ok(config.save()?)
}
