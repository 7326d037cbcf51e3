//! The capabilities document: what is served, and what is enforced on each extension.

use serde_json::{Value, json};
use stockade_diagnostics::explain;
use stockade_launch::{PluginLaunch, Preview};
use stockade_mcp::translate::own_info;
use stockade_policy::rules::Rules;

use crate::backend::addon::Addon;
use crate::failure::Outage;
use crate::gateway::Gateway;
use crate::plugin::Plugin;
use crate::shared::Shared;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unavailable {
    #[error(transparent)]
    Outage(Outage),
    #[error("{}", explain(.0))]
    Oracles(#[from] stockade_launch::Error),
}

pub(super) fn document(gateway: &Gateway) -> Result<Value, Unavailable> {
    gateway.extensions.follow_all_rules();
    let shared = &gateway.shared;
    let catalog = gateway.extensions.catalog();
    if let Some(outage) = &catalog.outage {
        return Err(Unavailable::Outage(outage.clone()));
    }
    let rules = &catalog.rules;

    let mut plugins = Vec::new();
    let mut plugin_tools = Vec::new();
    for plugin in &catalog.hooks.plugins {
        plugins.push(describe_plugin(shared, rules, plugin));
        for tool in &plugin.tools.served {
            plugin_tools.push(json!({ "name": tool.served_name, "plugin": plugin.name() }));
        }
    }
    let addons: Vec<_> =
        catalog.addons.iter().map(|one| describe_addon(shared, rules, one)).collect();
    let tables = catalog.tool_tables();
    let tools = tables.iter().flat_map(|table| &table.served);
    let tool_names: Vec<_> = tools.map(|tool| &tool.served_name).collect();
    Ok(json!({
        "contract_version": 1,
        "server": own_info(),
        "transports": ["stdio-mcp", "http-mcp"],
        "tools": { "total": tool_names.len(), "names": tool_names },
        "extensions": {
            "plugins": plugins,
            "tools": plugin_tools,
            "addons": addons,
            "oracles": shared.console.describe(&shared.user, rules)?,
            "withheld": catalog.withheld,
        },
    }))
}

fn describe_plugin(shared: &Shared, rules: &Rules, plugin: &Plugin) -> Value {
    let manifest = &plugin.installed.manifest;
    let description = json!({
        "name": manifest.name,
        "version": manifest.version,
        "permissions": manifest.declared_permissions,
        "hooks": manifest.hooks.keys().collect::<Vec<_>>(),
    });
    let launch = PluginLaunch { user: &shared.user, rules, plugin: &plugin.installed };
    with_enforcement(description, launch.preview())
}

fn describe_addon(shared: &Shared, rules: &Rules, addon: &Addon) -> Value {
    let entry = &addon.entry;
    let description = json!({
        "name": entry.name,
        "version": entry.version,
        "transport": entry.transport.kind(),
        "capabilities": entry.capabilities,
    });
    with_enforcement(description, shared.mode.launch(&shared.user, rules, entry).preview())
}

fn with_enforcement(
    mut description: Value,
    preview: Result<Preview, stockade_launch::Error>,
) -> Value {
    match preview {
        Ok(preview) => description["enforcement"] = json!(preview.enforcement),
        Err(error) => description["error"] = explain(&error).into(),
    }
    description
}
