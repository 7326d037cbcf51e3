//! Looks up an installed addon's entry, or the one that a failed trial start had.

use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use stockade_store::FailedTrial;

use crate::context::Ops;
use crate::error::Error;

/// Fails if there is no entry of that name, or if the entry has a mistake.
pub(crate) fn installed_entry(
    ops: &Ops,
    config: &Config,
    name: &str,
) -> Result<ServerEntry, Error> {
    let Some(entry) = config.entry(name) else {
        if failed_trial(ops, config, name).is_some() {
            return Err(Error::OnlyTried(name.to_owned()));
        }
        return Err(stockade_install::Error::not_installed(name, config).into());
    };
    Ok(entry.server.clone().map_err(stockade_store::Error::invalid(&ops.store().config_file()))?)
}

/// The record of a failed trial, with the entry as the next try would have it. `None` if the config
/// has an entry of that name, which every command then means.
pub(crate) fn failed_trial(
    ops: &Ops,
    config: &Config,
    name: &str,
) -> Option<(FailedTrial, ServerEntry)> {
    if config.entry(name).is_some() {
        return None;
    }
    let trial = ops.store().failed_trial(&name.parse().ok()?)?;
    let mut server = trial.tried_entry()?;
    server.allow(&trial.allowed).ok()?;
    Some((trial, server))
}
