//! Looks up an installed addon's entry.

use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;

use crate::context::Ops;
use crate::error::Error;

/// Fails if there is no entry of that name, or if the entry has a mistake.
pub(crate) fn installed_entry(
    ops: &Ops,
    config: &Config,
    name: &str,
) -> Result<ServerEntry, Error> {
    let Some(entry) = config.entry(name) else {
        return Err(stockade_install::Error::not_installed(name, config).into());
    };
    Ok(entry.server.clone().map_err(stockade_store::Error::invalid(&ops.store().config_file()))?)
}
