//! Puts an entry in the config, with its records.

use serde_json::json;
use stockade_policy::server::ServerEntry;
use stockade_store::{Receipt, WriteLock};

use crate::Error;

pub(crate) struct Switch<'a> {
    pub(crate) server: &'a ServerEntry,
    pub(crate) receipt: Receipt,
    /// The entry that is being updated or rolled back. `None` for an install.
    pub(crate) from: Option<&'a ServerEntry>,
}

/// Saving the config is the one step that counts. What is written before it suits both the old
/// entry and the new, so a kill at any point leaves one of them whole.
pub(crate) fn switch_to(
    store: &WriteLock<'_>,
    Switch { server, mut receipt, from }: Switch<'_>,
) -> Result<(), Error> {
    let name = &server.name;
    let (mut installed, mut config) = (store.installed()?, store.edit_config()?);
    let before = config.check()?;
    let current = before.entry(name).and_then(|entry| entry.server.as_ref().ok());
    if from.is_some() && current != from {
        return Err(Error::ChangedMeanwhile(name.to_string()));
    }
    if from.is_none() {
        config.set("gateway", "enabled", &true.into());
    }
    config.put_server(server);
    if let Some(Err(mistake)) = config.check()?.entry(name).map(|entry| &entry.server) {
        return Err(mistake.clone().into());
    }

    installed.addons.insert(name.to_string(), receipt.record.clone());
    receipt.replaced = from.map(|from| json!(from));
    let old_receipts = store.receipts(name)?;
    let outgoing = current.map(|current| store.nearest_receipt(current)).transpose()?.flatten();
    let outgoing = outgoing.map(|receipt| Receipt { replaced: None, ..receipt });
    store.save_receipts(name, [receipt].into_iter().chain(outgoing).collect())?;
    let saved = config
        .save()
        .and_then(|()| store.save_installed(&installed).inspect_err(|_| drop(config.restore())));
    Ok(saved.inspect_err(|_| drop(store.save_receipts(name, old_receipts)))?)
}
