//! What the gateway answers from the saved offers: its welcome, and the lists of tools and prompts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_mcp::message::Request;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::{apps, code, translate};

use super::tool_list::ToolList;
use super::{missing, search_tools, tasks};
use crate::backend::addon::{Addon, Listing};
use crate::catalog::{Catalog, ListedAddon};
use crate::client::{Caller, List, Stamps};
use crate::failure::Withheld;
use crate::gateway::Gateway;

/// Answers `initialize` or `server/discover`.
pub(super) fn welcome(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let catalog = gateway.extensions.catalog_for(caller.era);
    let addons = catalog.listed_addons();
    caller.client.note_greeted();
    let mut capabilities = capabilities(&addons, caller.era);
    let is_starting = |addon: &Rc<Addon>| matches!(addon.listing(), Listing::Requested);
    let missing = missing::notice(&catalog);
    if caller.era == Era::Legacy && (missing.is_some() || catalog.addons.iter().any(is_starting)) {
        // A session is welcomed once, and never asks for a list that its welcome did not name.
        capabilities["prompts"]["listChanged"] = true.into();
        capabilities["resources"]["listChanged"] = true.into();
    }
    let mut welcome = match (caller.era, caller.client.revision.get()) {
        (Era::Legacy, Some(revision)) => json!({
            "protocolVersion": revision.date(),
            "capabilities": capabilities,
            "serverInfo": translate::own_info(),
        }),
        _ => {
            json!({ "supportedVersions": [Revision::MODERN.date()], "capabilities": capabilities })
        }
    };

    let mut instructions = Vec::new();
    for ListedAddon { addon, served } in &addons {
        let Some(text) = &served.instructions else { continue };
        if gateway.shared.only.is_none() {
            let name = addon.served_name();
            instructions
                .push(format!("# From the addon `{name}`, about the tools named `{name}__…`"));
        }
        instructions.push(text.clone());
    }
    if let Some(outage) = &gateway.extensions.catalog().outage {
        instructions.push(format!("Stockade, as this session began: {outage}"));
    }
    if let Some(missing) = missing {
        instructions.push(missing);
    }
    if let Some(withheld) = sole_withheld(gateway).filter(|one| !one.reason.needs_apply()) {
        instructions.push(format!("Stockade serves no tools here: the {withheld}"));
    } else {
        // The client's log is the only other place that says why these are missing.
        for withheld in &gateway.extensions.catalog().withheld {
            if withheld.reason.is_about_folder() && withheld.reason.is_fault() {
                instructions.push(format!("Stockade: the {withheld}"));
            }
        }
    }
    if !instructions.is_empty() {
        welcome["instructions"] = instructions.join("\n\n").into();
    }
    caller.send_result(request.id, &welcome.to_string());
}

/// Why a gateway that is to serve one extension alone does not serve it.
fn sole_withheld(gateway: &Gateway) -> Option<Withheld> {
    gateway.shared.only.as_ref()?;
    gateway.extensions.catalog().withheld.first().cloned()
}

/// The gateway has tools, and whatever else some addon has.
fn capabilities(addons: &[ListedAddon], era: Era) -> Value {
    let subscribe = addons.iter().any(|listed| listed.served.takes_subscriptions());
    let mut capabilities = json!({ "tools": { "listChanged": true } });
    for (name, details) in [
        ("prompts", json!({ "listChanged": true })),
        ("resources", json!({ "listChanged": true, "subscribe": subscribe })),
        ("completions", json!({})),
        ("logging", json!({})),
    ] {
        if addons.iter().any(|listed| listed.served.has(name)) {
            capabilities[name] = details;
        }
    }
    if addons.iter().any(|listed| listed.served.has_tasks()) {
        tasks::advertise(&mut capabilities, era);
    }
    if addons.iter().any(|listed| apps::is_declared(listed.served.capabilities())) {
        capabilities["extensions"][apps::EXTENSION] = json!({});
    }
    capabilities
}

pub(super) fn list_tools(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    note_listed(gateway, caller, List::Tools);
    if gateway.shared.only.is_some()
        && let Some(list) = missing::list_with_notice(&gateway.extensions.catalog(), caller)
    {
        return caller.send_result(request.id, &list);
    }
    // Clients show an error to their user, but take an empty list for a server that is well.
    match sole_withheld(gateway) {
        // Claude Code would try `GATEWAY_FAILED` again, and tell its model nothing until it gave up.
        Some(withheld) if withheld.reason.needs_apply() => {
            return caller.send_error(request.id, code::INVALID_REQUEST, withheld);
        }
        Some(withheld) if withheld.reason.is_about_folder() => {
            return caller.send_error(request.id, code::GATEWAY_FAILED, withheld);
        }
        _ => {}
    }
    let catalog = gateway.extensions.catalog_for(caller.era);
    let result = if gateway.searches {
        json!({ "tools": search_tools::definitions(&catalog.tool_tables()) }).to_string()
    } else {
        ToolList { shared: &gateway.shared, catalog: &catalog, caller }.all()
    };
    caller.send_result(request.id, &result);
}

pub(super) fn list_prompts(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let addons = gateway.extensions.catalog_for(caller.era).addons_with("prompts");
    // A legacy client gets an empty list, since it may have been welcomed while there were prompts.
    if addons.is_empty() && caller.era == Era::Modern {
        return caller.send_method_not_found(request.id);
    }
    note_listed(gateway, caller, List::Prompts);
    let prompts = addons.iter().flat_map(|listed| &listed.served.prompts.served);
    let prompts: Vec<_> = prompts.map(|prompt| prompt.served_json.as_str()).collect();
    // All are on one page, since many clients never ask for a second.
    caller.send_result(request.id, &format!(r#"{{"prompts":[{}]}}"#, prompts.join(",")));
}

/// Has a legacy client told when the list that it is about to get changes.
pub(super) fn note_listed(gateway: &Gateway, caller: &Caller, list: List) {
    if caller.era == Era::Legacy {
        caller.client.listener.watch(list, stamps(gateway, caller.era));
    }
}

pub(super) fn stamps(gateway: &Gateway, era: Era) -> Stamps {
    let catalog = gateway.extensions.catalog_for(era);
    // The two tools of a search stay the same.
    let tools = if gateway.searches { 0 } else { tools_stamp(&catalog) };
    let with_prompts = catalog.addons_with("prompts");
    let prompts = hash_all(with_prompts.iter().map(|listed| listed.served.prompts.stamp));
    let with_resources = catalog.addons_with("resources");
    let resources = hash_all(with_resources.iter().map(|listed| listed.addon.name()));
    [tools, prompts, resources ^ gateway.shared.clients.resource_changes.get()]
}

pub(super) fn tools_stamp(catalog: &Catalog) -> u64 {
    let tables = catalog.tool_tables();
    let of_tables = tables.iter().filter(|table| !table.served.is_empty()).map(|table| table.stamp);
    // A tool's link to its page has a prefix only while another addon has resources.
    let with_apps = catalog.addons_with_apps();
    let of_links =
        with_apps.iter().map(|listed| catalog.uri_prefix(&listed.addon).is_some().into());
    hash_all(of_tables.chain(of_links))
}

fn hash_all(parts: impl Iterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        part.hash(&mut hasher);
    }
    hasher.finish()
}
