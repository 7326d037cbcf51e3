//! Deletes the installs and the saved offers that nothing refers to any more. They were replaced,
//! or a killed install left them behind, or the failed trial that kept them has expired.
//!
//! A failure to delete is ignored everywhere in this file, because the next cleanup tries again.

use std::fs::{self, File};
use std::path::Path;

use stockade_launch::remove_tree;
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use stockade_store::{Receipt, WriteLock, file};
use stockade_types::AddonName;

/// Deletes nothing if the config cannot be read, since then anything may be in use.
pub(crate) fn remove_unused(store: &WriteLock<'_>) {
    let _ = store.forget_old_failed_trials();
    let Ok(config_bytes) = file::read_if_present(&store.config_file()) else { return };
    let has_config = config_bytes.is_some();
    let config_bytes = config_bytes.unwrap_or_default();
    let Ok(config_text) = stockade_document::decode(&config_bytes) else { return };
    let Ok(config) = store.config() else { return };
    for addon_folder in file::entries(&store.code_root()) {
        // A config that is missing may only have been moved aside, so what was installed stays.
        if has_config || !was_installed(store, &addon_folder) {
            remove_unused_installs(store, &config_text, &addon_folder);
        }
    }
    if !has_config {
        return;
    }
    for addon_folder in file::entries(&store.offers_root()) {
        remove_unused_offers(store, &config, &addon_folder);
    }
}

fn remove_unused_installs(store: &WriteLock<'_>, config_text: &str, addon_folder: &Path) {
    let Some(rollback_entries) = rollback_entries(store, addon_folder) else { return };
    // The config is searched as text, which keeps the code of an entry that has a mistake or is
    // commented out.
    let mut references = config_text.to_owned();
    for server in &rollback_entries {
        references.push_str(&server.code.concat());
    }
    if let Some(download) =
        addon_of(addon_folder).and_then(|name| store.failed_trial(&name)?.download)
    {
        references.push_str(&download.folder);
    }

    for install in file::entries(addon_folder) {
        let name = install.file_name().unwrap_or_default().to_string_lossy();
        if references.contains(&*name) {
            continue;
        }
        // An install that is still in progress holds an `flock` on its folder.
        let is_abandoned = File::open(&install).is_ok_and(|folder| folder.try_lock().is_ok());
        if is_abandoned {
            let _ = remove_tree(&install);
        }
    }
    // This removes only an empty folder.
    let _ = fs::remove_dir(addon_folder);
}

fn remove_unused_offers(store: &WriteLock<'_>, config: &Config, addon_folder: &Path) {
    let mut servers = rollback_entries(store, addon_folder).unwrap_or_default();
    let name = addon_folder.file_name().unwrap_or_default().to_string_lossy();
    if let Some(entry) = config.entry(&name) {
        // An entry with a mistake does not tell which offers are its own, so all are kept.
        let Ok(server) = &entry.server else { return };
        // An entry that was edited by hand has yet to inherit its approvals from one of these.
        let [approved_file, ..] = store.offer_files(server);
        if !approved_file.exists() {
            return;
        }
        servers.push(server.clone());
    }

    let in_use: Vec<_> = servers.iter().flat_map(|server| store.offer_files(server)).collect();
    for offer_file in file::entries(addon_folder) {
        if !in_use.contains(&offer_file) {
            let _ = fs::remove_file(offer_file);
        }
    }
    // This removes only an empty folder.
    let _ = fs::remove_dir(addon_folder);
}

/// Returns the entries that a rollback could restore, for the addon that a folder is named after.
/// `None` if the addon's receipts cannot be read.
fn rollback_entries(store: &WriteLock<'_>, addon_folder: &Path) -> Option<Vec<ServerEntry>> {
    let receipts = store.receipts(&addon_of(addon_folder)?).ok()?;
    Some(receipts.iter().filter_map(Receipt::replaced_entry).collect())
}

/// False only if the addon that a folder is named after is sure to have no receipt.
fn was_installed(store: &WriteLock<'_>, addon_folder: &Path) -> bool {
    let receipts = addon_of(addon_folder).and_then(|name| store.receipts(&name).ok());
    receipts.is_none_or(|receipts| !receipts.is_empty())
}

fn addon_of(addon_folder: &Path) -> Option<AddonName> {
    addon_folder.file_name()?.to_str()?.parse().ok()
}
