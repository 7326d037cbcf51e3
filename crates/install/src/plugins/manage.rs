//! Finds, enables, disables and removes an installed plugin.

use stockade_diagnostics::text;
use stockade_launch::{UserContext, remove_tree};
use stockade_store::{Error as StoreError, FoundPlugin, file};
use stockade_types::slug;

use crate::Error;

/// Finds a plugin by its exact name, or else by another spelling with the same slug.
pub fn find(user: &UserContext, name: &str) -> Result<FoundPlugin, Error> {
    let mut plugins = user.store.plugins()?;
    let exact = plugins.iter().position(|plugin| plugin.name == name);
    let similar = plugins.iter().position(|plugin| slug(&plugin.name) == slug(name));
    if let Some(index) = exact.or(similar) {
        return Ok(plugins.swap_remove(index));
    }
    let names = plugins.iter().map(|plugin| plugin.name.as_str());
    let closest = text::closest(name, names).map(str::to_owned);
    Err(Error::NoPlugin { name: name.to_owned(), closest })
}

/// Enables or disables an approved plugin. A plugin without an approval stays as it is.
pub fn set_enabled(user: &UserContext, name: &str, enabled: bool) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut approvals = store.approvals()?;
    if let Some(approval) = approvals.get_mut(name) {
        approval.enabled = enabled;
    }
    Ok(store.save_approvals(approvals)?)
}

/// Removes a plugin's approval and its folder. If the plugins' folder holds only a link to the
/// plugin, only the link is removed.
pub fn remove(user: &UserContext, plugin: &FoundPlugin) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut approvals = store.approvals()?;
    approvals.remove(&plugin.name);
    store.save_approvals(approvals)?;
    if plugin.entry.is_symlink() {
        file::remove_if_present(&plugin.entry)?;
    } else {
        remove_tree(&plugin.entry).map_err(StoreError::io("delete", &plugin.entry))?;
    }
    Ok(())
}
