//! What a gateway says of itself. Making the report starts nothing.

use std::rc::Rc;

use stockade_types::ExtensionKind;

use super::messages::{AddonState, AddonStatus, GatewayStatus, OpenCall, SessionStatus};
use super::requests::{self, Arguments};
use crate::backend::addon::{Addon, Phase};
use crate::failure::Withheld;
use crate::gateway::Gateway;
use crate::plugin::Plugin;
use crate::session::Opened;

pub(super) fn status(gateway: &Gateway) -> GatewayStatus {
    gateway.extensions.follow_rules();
    let shared = &gateway.shared;
    let catalog = gateway.extensions.catalog();

    let mut addons = Vec::new();
    for addon in catalog.addons.iter().flat_map(Addon::with_twin) {
        addons.push(of_addon(addon));
    }
    addons.extend(catalog.hooks.plugins.iter().filter(|plugin| plugin.offers_tools).map(of_plugin));
    addons.extend(catalog.withheld.iter().filter(|one| one.reason.is_fault()).map(of_withheld));

    let mut sessions = Vec::new();
    for (session, client) in shared.clients.sessions() {
        let started = humantime::format_rfc3339_seconds(session.started).to_string();
        sessions.push(SessionStatus { id: session.id().to_owned(), client, started });
    }
    GatewayStatus {
        pid: std::process::id(),
        transport: shared.transport.label().to_owned(),
        only: shared.only.clone(),
        workspace: shared.user.directory.to_string_lossy().into_owned(),
        sessions,
        addons,
        waiting: requests::list(shared, Arguments::Shortened),
        outage: catalog.outage.as_ref().map(ToString::to_string),
    }
}

fn of_addon(addon: &Addon) -> AddonStatus {
    let (state, problem) = match (addon.pause(), addon.phase()) {
        (Some(reason), _) => (AddonState::Paused, Some(reason.to_string())),
        (None, Phase::Idle) => (AddonState::Idle, None),
        (None, Phase::Starting) => (AddonState::Starting, None),
        (None, Phase::Running) => (AddonState::Running, None),
        (None, Phase::Stopping) => (AddonState::Stopping, None),
        (None, Phase::Failing(failure)) => (AddonState::Failing, Some(failure.to_string())),
    };
    AddonStatus {
        name: addon.name().to_string(),
        kind: ExtensionKind::Addon.label().to_owned(),
        state,
        problem,
        pid: addon.keeper_pid(),
        open_calls: addon.open_calls().iter().map(open_call).collect(),
    }
}

fn of_plugin(plugin: &Rc<Plugin>) -> AddonStatus {
    let open_calls: Vec<_> = plugin.open_calls().iter().map(|call| open_call(call)).collect();
    AddonStatus {
        name: plugin.name().to_string(),
        kind: ExtensionKind::Plugin.label().to_owned(),
        state: if open_calls.is_empty() { AddonState::Idle } else { AddonState::Running },
        problem: None,
        pid: None,
        open_calls,
    }
}

fn of_withheld(withheld: &Withheld) -> AddonStatus {
    AddonStatus {
        name: withheld.name.clone(),
        kind: withheld.kind.label().to_owned(),
        state: AddonState::Withheld,
        problem: Some(withheld.reason.to_string()),
        pid: None,
        open_calls: Vec::new(),
    }
}

fn open_call(call: &Opened) -> OpenCall {
    OpenCall {
        session: call.session.id().to_owned(),
        tool: call.what.clone(),
        seconds: call.started.elapsed().as_secs(),
    }
}
