//! Which clients' entries lead to an addon.

use stockade_clients::{ClientEntry, ConfigFile};
use stockade_policy::config::Config;
use stockade_store::file;

use crate::context::Ops;

/// The entries of these files that run Stockade. A file that several paths lead to counts once.
pub(super) fn gateway_entries(files: &[ConfigFile]) -> Vec<ClientEntry> {
    let mut seen = Vec::new();
    let mut entries = Vec::new();
    for found in files {
        let real = file::resolve(&found.path);
        if !seen.contains(&real) {
            seen.push(real);
            entries.extend(found.entries().unwrap_or_default());
        }
    }
    entries.retain(ClientEntry::runs_stockade);
    entries
}

pub(super) fn serves(ops: &Ops, config: &Config, entry: &ClientEntry, addon: &str) -> bool {
    entry.addon_entry_name(ops.user(), config).is_none_or(|only| only == addon)
}
