//! `stockade addon list`

use serde::Serialize;
use serde_json::json;
use stockade_diagnostics::{explain, text};
use stockade_launch::{Error, Launch, UserContext};
use stockade_manifest::registry::Registry;
use stockade_manifest::transport::Transport;
use stockade_permissions::{Capabilities, Network, WHOLE_DISK};
use stockade_policy::addon_policy::SandboxMode;
use stockade_policy::config::Entry;
use stockade_policy::refusal::Refusal;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use super::registry;
use crate::args::Format;
use crate::consent::without_secrets;
use crate::failure::{Outcome, passed};
use crate::ui::{self, Cell, Stream, Table, Tone};

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    version: &'a str,
    tier: &'static str,
    status: &'static str,
    enabled: bool,
    source: Option<&'a str>,
    /// Unknown until the addon has been started once.
    tools: Option<usize>,
    capabilities: Option<&'a Capabilities>,
    error: Option<String>,
}

pub(super) fn run(user: &UserContext, format: Format) -> Outcome {
    let config = user.store.config()?;
    let entries = &config.gateway.entries;
    // What is installed is worth seeing even while the rules or the registry are broken.
    let rules = user.store.rules().inspect_err(|error| ui::warn(&explain(error))).ok();
    let registry = rules.as_ref().map(|_| registry::in_force(user)).transpose();
    let registry = registry.inspect_err(|error| ui::warn(&explain(error))).ok().flatten();
    let rows: Vec<_> = entries.iter().map(|entry| row(user, rules.as_ref(), entry)).collect();
    if format.json {
        let listed = registry::as_json(registry.iter().flat_map(Registry::entries));
        ui::json(
            &json!({ "gateway_enabled": config.gateway.enabled, "installed": rows, "registry": listed }),
        );
        return passed(registry.is_some());
    }
    Stream::Out.heading("Installed");
    let mut table = Table::with_header(&["NAME", "VERSION", "TIER", "STATUS", "TOOLS", "ACCESS"]);
    for (row, entry) in rows.iter().zip(entries) {
        let tone = if row.error.is_some() { Tone::Bad } else { Tone::Plain };
        let tools = row.tools.map_or("?".to_owned(), |tools| tools.to_string());
        let last = match &entry.server {
            Ok(server) if row.error.is_none() => access(
                user,
                rules.as_ref().map_or(config.addons.sandbox, |r| r.addons().sandbox),
                server,
            ),
            _ => row.error.clone().unwrap_or_default().into(),
        };
        table.row([
            row.name.into(),
            text::shorten(row.version, 24).into(),
            row.tier.into(),
            tone.cell(row.status),
            tools.into(),
            last,
        ]);
    }
    if rows.is_empty() {
        ui::say("Nothing yet. `stockade addon add NAME` installs one of these.")
    } else {
        table.print(Stream::Out)
    }
    if !config.gateway.enabled && !rows.is_empty() {
        ui::warn("`gateway.enabled` is off, so no addon is served");
    }
    if let Some(registry) = &registry {
        ui::say("");
        Stream::Out.heading("Registry");
        registry::print_entries(registry.entries());
    }
    passed(registry.is_some())
}

fn row<'a>(
    user: &UserContext,
    rules: Option<&Rules>,
    Entry { name, server }: &'a Entry,
) -> Row<'a> {
    let mistake =
        server.as_ref().err().map(|mistake| mistake.in_file(user.store.config_file().display()));
    let server = server.as_ref().ok();
    let refusal = server
        .zip(rules)
        .and_then(|(server, rules)| Launch::addon(user, rules, server).admit().err());
    let receipt = server
        .and_then(|server| user.store.nearest_receipt(server).ok()?.filter(|r| r.is_for(server)));
    Row {
        name,
        tier: receipt.unwrap_or_default().about.tier(),
        version: server.map_or("", |server| &server.version),
        status: match server {
            Some(_) if matches!(refusal, Some(Error::Refused(Refusal::Revoked { .. }))) => {
                "revoked"
            }
            Some(_) if refusal.is_some() || rules.is_none() => "withheld",
            Some(server) if server.enabled => "enabled",
            Some(_) => "disabled",
            None => "invalid",
        },
        enabled: server.is_some_and(|server| server.enabled),
        source: server.and_then(|server| server.source.as_deref()),
        tools: server
            .and_then(|server| user.store.approved_offer(server).ok()?)
            .map(|offer| offer.tools.len()),
        capabilities: server.and_then(|server| server.capabilities.as_ref()),
        error: mistake.or(refusal.map(|why| why.to_string())),
    }
}

fn access(user: &UserContext, mode: SandboxMode, server: &ServerEntry) -> Cell {
    match (&server.capabilities, mode) {
        _ if server.transport.is_remote() => "remote".into(),
        (Some(capabilities), _) => grants_in_brief(user, capabilities).into(),
        (None, SandboxMode::Off) => Tone::Bad.cell("NOT SANDBOXED"),
        (None, mode) => format!("as `addons.sandbox = \"{}\"`", mode.label()).into(),
    }
}

pub(crate) fn grants_in_brief(user: &UserContext, capabilities: &Capabilities) -> String {
    let permissions = capabilities.permissions();
    let path = |stored: &String| match stored.as_str() {
        WHOLE_DISK => "the disk".to_owned(),
        _ => user.abbreviate(template::display(stored).as_ref()),
    };
    let mut parts = Vec::new();
    for (verb, paths) in [("reads", &permissions.read), ("writes", &permissions.write)] {
        let paths: Vec<_> = paths.iter().map(path).collect();
        parts.extend((!paths.is_empty()).then(|| format!("{verb} {}", paths.join(", "))));
    }
    match &permissions.network {
        Network::Any => parts.push("network".to_owned()),
        closed if closed.is_closed() => {}
        named => parts.push(format!(
            "reaches {}",
            Vec::from_iter(named.hosts().iter().map(ToString::to_string)).join(", ")
        )),
    }
    parts.extend(permissions.variables.names().iter().map(|name| format!("${name}")));
    if parts.is_empty() { "nothing but its own data".to_owned() } else { parts.join("; ") }
}

/// What an entry runs, on one line.
pub(super) fn summary(user: &UserContext, server: &ServerEntry) -> String {
    let summary = match (&server.package, without_secrets(server).transport) {
        (Some(package), _) => package.to_string(),
        (None, Transport::Http(endpoint)) => endpoint.url.to_string(),
        (None, Transport::Stdio(command)) => user.abbreviate(command.command_line().as_ref()),
    };
    text::one_line(&summary).into_owned()
}
