//! Whether the rules let one addon or one plugin be served here.

use std::sync::Arc;

use stockade_launch::{PluginLaunch, check_served_here, check_workspace};
use stockade_policy::config::Entry;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::{FoundPlugin, Plugin, unless_a_read_fails};
use stockade_types::ExtensionKind;

use crate::failure::Reason;
use crate::shared::Shared;

pub(super) fn admit_addon<'e>(
    shared: &Shared,
    rules: &Rules,
    entry: &'e Entry,
) -> Result<&'e ServerEntry, Reason> {
    let server = entry.server.as_ref().map_err(|problem| Reason::BadEntry {
        problem: Box::new(problem.clone()),
        file: shared.user.store.config_file(),
    })?;
    admit_server(shared, rules, server)?;
    Ok(server)
}

pub(super) fn admit_server(
    shared: &Shared,
    rules: &Rules,
    server: &ServerEntry,
) -> Result<(), Reason> {
    let user = &shared.user;
    if !server.enabled {
        return Err(Reason::Disabled { kind: ExtensionKind::Addon, name: server.name.to_string() });
    }
    if !shared.project.borrow().addons.admits(&server.names()) {
        return Err(Reason::HiddenByProject);
    }
    if !rules.config.gateway.enabled {
        return Err(Reason::GatewayOff);
    }
    check_served_here(user, server).map_err(Reason::OtherWorkspace)?;

    let not_admitted = |error| Reason::NotAdmitted(Arc::new(error));
    if server.uses_workspace() {
        check_workspace(user).map_err(not_admitted)?;
    }
    let admission = unless_a_read_fails(|| shared.mode.launch(user, rules, server).admit());
    admission.unwrap_or_else(|error| Err(error.into())).map_err(not_admitted)
}

pub(super) fn admit_plugin<'f>(
    shared: &Shared,
    rules: &Rules,
    found: &'f FoundPlugin,
) -> Result<&'f Plugin, Reason> {
    if found.is_disabled() {
        return Err(Reason::Disabled { kind: ExtensionKind::Plugin, name: found.name.clone() });
    }
    let plugin = found.approved().map_err(Reason::UnusablePlugin)?;
    match (PluginLaunch { user: &shared.user, rules, plugin }).admit() {
        Err(refusal @ stockade_launch::Error::Refused(_)) => {
            Err(Reason::NotAdmitted(Arc::new(refusal)))
        }
        // Any other obstacle fails each run. For a blocking hook, that blocks the call.
        _ => Ok(plugin),
    }
}
