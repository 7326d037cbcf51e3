//! Removes, enables and disables an installed addon.

use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, Store, WriteLock};
use stockade_types::{AddonName, ExtensionId};

use crate::Error;
use crate::cleanup::remove_unused;
use crate::switch::save_installed_or_restore_config;

/// What becomes of a removed addon's `{data}`, log and own secrets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddonData {
    Keep,
    Delete,
}

/// Removes an addon's entry, records and code.
///
/// [`AddonData::Delete`] also works for an addon that was removed earlier.
pub fn remove(store: &Store, name: &str, data: AddonData) -> Result<(), Error> {
    let write_lock = store.lock()?;
    let removed = write_lock.config()?.entry(name).cloned();
    remove_entry(&write_lock, name)?;
    // An entry with a mistake can have any name, and only a valid name is safe in a path.
    let Ok(name) = name.parse::<AddonName>() else {
        remove_unused(&write_lock);
        return Ok(());
    };
    remove_records(&write_lock, &name)?;
    remove_unused(&write_lock);
    let data_removed = match (data, removed) {
        (AddonData::Delete, _) => remove_data(&write_lock, &name),
        (AddonData::Keep, Some(entry)) => {
            write_lock.note_former_workspaces(&name, entry.workspaces.as_deref())
        }
        (AddonData::Keep, None) => Ok(()),
    };
    // The keyring may keep its caller waiting, and removing a secret takes the write lock itself.
    drop(write_lock);
    store.remove_login(&name)?;
    data_removed?;
    if data == AddonData::Delete {
        remove_own_secrets(store, &name)?;
    }
    Ok(())
}

/// Removes the addon from the config and from `installed.json`.
fn remove_entry(store: &WriteLock<'_>, name: &str) -> Result<(), Error> {
    let mut installed = store.installed()?;
    let mut config = store.edit_config()?;
    let record = installed.addons.remove(name);
    let entry_name = match &record {
        Some(record) if !record.gateway_server.is_empty() => &record.gateway_server,
        _ => name,
    };
    if config.check()?.entry(entry_name).is_some() {
        config.remove_server(entry_name);
        config.save()?;
    }
    if record.is_some() {
        save_installed_or_restore_config(store, &config, &installed)?;
    }
    Ok(())
}

fn remove_records(store: &WriteLock<'_>, name: &AddonName) -> Result<(), StoreError> {
    store.save_receipts(name, Vec::new())?;
    store.denial_log(name).delete()?;
    store.forget_failed_trial(name)?;
    store.save_applied(name, None)?;
    store.note_imported(name, None)
}

fn remove_data(store: &WriteLock<'_>, name: &AddonName) -> Result<(), StoreError> {
    // A failure to delete the masks must not keep the addon's data from being deleted.
    let _ = remove_tree(&store.masks_dir(&ExtensionId::Addon(name.clone())));
    let home = store.addon_home(name);
    remove_tree(&home).map_err(StoreError::io("delete", &home))?;
    store.note_former_workspaces(name, None)?;
    // What a later addon of this name saves must not replace the imported server's file.
    store.change_traces(|traces| {
        traces.memory_files.remove(name);
    })?;
    store.addon_log(name).delete()
}

fn remove_own_secrets(store: &Store, name: &AddonName) -> Result<(), StoreError> {
    for (secret, _) in store.secrets()?.all() {
        if secret.addon == Some(name.as_str()) {
            // The keyring may refuse to delete the value. Nothing refers to the value any more.
            store.remove_secret(secret)?;
        }
    }
    Ok(())
}

pub fn set_enabled(store: &Store, name: &str, enabled: bool) -> Result<(), Error> {
    let config = store.config()?;
    if config.entry(name).is_none() {
        return Err(Error::not_installed(name, &config));
    }
    let store = store.lock()?;
    let mut edit = store.edit_config()?;
    edit.set_in_server(name, "enabled", &enabled.into());
    Ok(edit.save()?)
}
