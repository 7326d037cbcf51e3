//! Keeps the clients' entries asking for the variables that their addons are granted.

use serde_json::Value;
use stockade_clients::{ConfigFile, Dropped, Edit, Error as ClientError, Forwarding};
use stockade_diagnostics::explain;
use stockade_store::audit::ChangeEvent;
use stockade_store::file;

use super::config::for_log;
use crate::context::Ops;

/// Applies `change` to a file, and has its entries ask for the variables that they need.
pub(super) fn edit_and_forward(
    ops: &Ops,
    file: &ConfigFile,
    change: impl FnOnce(&mut Value) -> Result<(), ClientError>,
) -> Result<Edit, ClientError> {
    let forwarding = forwarding_of(ops, file);
    let edit = file.edit(ops.user(), |document| {
        change(document)?;
        forwarding.map_or(Ok(()), |forwarding| forwarding.add_to(document))
    })?;
    warn_of_dropped(ops, file);
    Ok(edit)
}

/// Follows a change that grants a variable: updates the private files that Stockade has edited
/// before, and warns of the others. Returns the events for the audit log.
pub(crate) fn forward_granted(ops: &Ops, change: &[ChangeEvent]) -> Vec<ChangeEvent> {
    let mut events = Vec::new();
    if !change.iter().any(may_grant_a_variable) {
        return events;
    }
    let edited = ConfigFile::edited(ops.user()).unwrap_or_default();
    for file in &edited {
        let Some(forwarding) = forwarding_of(ops, file) else { continue };
        if forwarding.dropped().unwrap_or_default().is_empty() {
            continue;
        }
        if !forwarding.is_possible() || forwarding.file_is_tracked() {
            warn_of_dropped(ops, file);
            continue;
        }
        match edit_and_forward(ops, file, |_| Ok(())) {
            Ok(Edit::Unchanged) => {}
            Ok(Edit::Written { .. }) => {
                let client = file.client.name();
                let path = ops.abbreviate(&file.path);
                ops.warn(&format!("restart {client}: {path} now has it pass on what is granted"));
                events.push(ChangeEvent::ClientVariablesAdded(for_log(file)));
            }
            Err(error) => {
                ops.warn(&explain(&error));
                warn_of_dropped(ops, file);
            }
        }
    }
    for found in ConfigFile::all(ops.user(), None) {
        let real = file::resolve(&found.path);
        if !edited.iter().any(|edited| file::resolve(&edited.path) == real) {
            warn_of_dropped(ops, &found);
        }
    }
    events
}

/// Says, for each entry of a file, what its client does not pass on and what to do about that.
pub(crate) fn dropped_variables(ops: &Ops, file: &ConfigFile) -> Vec<String> {
    let Some(forwarding) = forwarding_of(ops, file) else { return Vec::new() };
    let client = file.client.name();
    let path = ops.abbreviate(&file.path);
    let advice = forwarding.advice();
    let describe = |Dropped { entry, variables }| {
        let variables = variables.join(", ");
        format!("{client} does not pass {variables} to `{entry}` in {path}; {advice}")
    };
    forwarding.dropped().unwrap_or_default().into_iter().map(describe).collect()
}

fn warn_of_dropped(ops: &Ops, file: &ConfigFile) {
    for warning in dropped_variables(ops, file) {
        ops.warn(&warning);
    }
}

fn forwarding_of<'a>(ops: &'a Ops, file: &'a ConfigFile) -> Option<Forwarding<'a>> {
    Forwarding::for_file(ops.user(), file, &ops.config().unwrap_or_default())
}

fn may_grant_a_variable(event: &ChangeEvent) -> bool {
    match event {
        ChangeEvent::AddonGranted { capabilities: Some(capabilities), .. } => {
            !capabilities.permissions().variables.names().is_empty()
        }
        ChangeEvent::AddonUpdated(_) | ChangeEvent::AddonRolledBack(_) => true,
        _ => false,
    }
}
