//! Puts an entry in the config, together with its records.

use serde_json::json;
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use stockade_store::{ConfigEdit, Installed, Receipt, WriteLock};
use stockade_types::AddonName;

use crate::Error;

pub(crate) struct Switch<'a> {
    pub(crate) server: &'a ServerEntry,
    pub(crate) receipt: Receipt,
    /// The entry that is being updated or rolled back. `None` for an install.
    pub(crate) previous: Option<&'a ServerEntry>,
    /// Whether `previous` is the same version, so that a rollback should lead past it.
    pub(crate) is_rebuild: bool,
}

/// Writes the receipts, the config and `installed.json`, in that order.
///
/// Only saving the config makes the new entry count. The receipts describe both the outgoing entry
/// and the new entry, so a kill at any point leaves one of the two whole.
pub(crate) fn switch_entry(store: &WriteLock<'_>, switch: Switch<'_>) -> Result<(), Error> {
    let Switch { server, mut receipt, previous, is_rebuild } = switch;
    let name = &server.name;
    let mut installed = store.installed()?;
    let mut config = store.edit_config()?;

    let config_before = config.check()?;
    let outgoing = valid_entry(&config_before, name);
    if previous.is_none() {
        config.set("gateway", "enabled", &true.into());
    } else if outgoing != previous {
        return Err(Error::ChangedMeanwhile(name.clone()));
    }
    put_valid_entry(&mut config, server)?;

    installed.addons.insert(name.to_string(), receipt.record.clone());
    if !is_rebuild {
        receipt.replaced = previous.map(|previous| json!(previous));
    }
    let receipts_before = store.receipts(name)?;
    let mut receipts = vec![receipt.clone()];
    if let Some(outgoing) = outgoing
        && let Some(outgoing_receipt) = store.nearest_receipt(outgoing)?
    {
        receipts.push(Receipt { replaced: None, ..outgoing_receipt });
    }
    if is_rebuild && receipt.replaced.is_some() {
        receipts.extend(receipts_before.last().cloned());
    }
    store.save_receipts(name, receipts)?;

    if let Err(error) = save_config_and_installed(store, &config, &installed) {
        // The first error is the one to report, even if undoing fails too.
        let _ = store.save_receipts(name, receipts_before);
        return Err(error);
    }
    // The addon that was removed under this name is no longer the last to have used its data.
    let _ = store.note_former_workspaces(name, None);
    // The outgoing receipt may hold in clear a value that has just gone to the secret store.
    let gains_secret =
        |old: &ServerEntry| server.secrets.iter().any(|new| !old.secrets.contains(new));
    if previous.is_none() && outgoing.is_some_and(gains_secret) {
        let _ = store.save_receipts(name, vec![receipt]);
    }
    Ok(())
}

/// Saves the config and then `installed.json`. Restores the config if the second save fails.
pub(crate) fn save_config_and_installed(
    store: &WriteLock<'_>,
    config: &ConfigEdit<'_>,
    installed: &Installed,
) -> Result<(), Error> {
    config.save()?;
    save_installed_or_restore_config(store, config, installed)
}

pub(crate) fn save_installed_or_restore_config(
    store: &WriteLock<'_>,
    config: &ConfigEdit<'_>,
    installed: &Installed,
) -> Result<(), Error> {
    if let Err(error) = store.save_installed(installed) {
        // The first error is the one to report, even if undoing fails too.
        let _ = config.restore();
        return Err(error.into());
    }
    Ok(())
}

/// Puts `next` in the place of `previous`, in a config that is not saved yet.
pub(crate) fn replace_entry<'a>(
    store: &'a WriteLock<'_>,
    previous: &ServerEntry,
    next: &ServerEntry,
) -> Result<ConfigEdit<'a>, Error> {
    let mut config = store.edit_config()?;
    if valid_entry(&config.check()?, &next.name) != Some(previous) {
        return Err(Error::ChangedMeanwhile(next.name.clone()));
    }
    put_valid_entry(&mut config, next)?;
    Ok(config)
}

fn put_valid_entry(config: &mut ConfigEdit<'_>, server: &ServerEntry) -> Result<(), Error> {
    config.put_server(server);
    if let Some(entry) = config.check()?.entry(&server.name)
        && let Err(mistake) = &entry.server
    {
        return Err(mistake.clone().into());
    }
    Ok(())
}

/// Returns an addon's entry. `None` if the entry is missing or has a mistake.
pub(crate) fn valid_entry<'a>(config: &'a Config, name: &AddonName) -> Option<&'a ServerEntry> {
    config.entry(name)?.server.as_ref().ok()
}
