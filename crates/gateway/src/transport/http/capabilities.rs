//! What is served, and what is enforced on each extension.

use serde_json::{Value, json};
use stockade_diagnostics::explain;
use stockade_launch::{Error, PluginLaunch, Preview};

use crate::gateway::Gateway;
use crate::shared::launch;

/// The error is why nothing is served.
pub(super) fn document(gateway: &Gateway) -> Result<Value, String> {
    gateway.follow_every_rule();
    let (catalog, shared) = (gateway.catalog.borrow(), &gateway.shared);
    catalog.outage.clone().map_or(Ok(()), Err)?;
    let (user, rules) = (&*shared.user, &**shared.rules.borrow());
    let with_report = |mut entry: Value, preview: Result<Preview, Error>| {
        match preview {
            Ok(preview) => entry["enforcement"] = json!(preview.enforcement),
            Err(error) => entry["error"] = explain(&error).into(),
        }
        entry
    };

    let plugins = catalog.hooks.plugins.iter().map(|plugin| {
        let manifest = &plugin.found.manifest;
        let hooks: Vec<_> = manifest.hooks.keys().collect();
        let entry = json!({ "name": manifest.name, "version": manifest.version, "permissions": manifest.declared_permissions, "hooks": hooks });
        with_report(entry, PluginLaunch { user, rules, plugin: &plugin.found }.preview())
    });
    let plugin_tools = catalog.hooks.plugins.iter().flat_map(|plugin| {
        plugin.table.tools.iter().map(|(name, _)| json!({ "name": name, "plugin": plugin.name() }))
    });
    let addons = catalog.addons.iter().map(|addon| {
        let server = &*addon.server;
        let entry = json!({ "name": server.name, "version": server.version, "transport": server.transport.kind(), "capabilities": server.capabilities });
        with_report(entry, launch(user, rules, server, &shared.standing).preview())
    });
    let tables = gateway.tables();
    let names: Vec<_> =
        tables.iter().flat_map(|table| &table.tools).map(|(name, _)| name).collect();
    Ok(json!({
        "contract_version": 1,
        "server": { "name": "stockade", "version": env!("CARGO_PKG_VERSION") },
        "transports": ["stdio-mcp", "http-mcp"],
        "tools": { "total": names.len(), "names": names },
        "extensions": {
            "plugins": plugins.collect::<Value>(),
            "tools": plugin_tools.collect::<Value>(),
            "addons": addons.collect::<Value>(),
            "oracles": shared.oracles.describe(user, rules)?,
            "withheld": catalog.withheld,
        },
    }))
}
