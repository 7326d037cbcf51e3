//! `stockade addon list`

use serde::Serialize;
use serde_json::json;
use stockade_launch::{Error, Host, Launch};
use stockade_policy::addon_policy::SandboxMode;
use stockade_policy::capabilities::{Capabilities, WHOLE_DISK};
use stockade_policy::config::Entry;
use stockade_policy::registry::Registry;
use stockade_policy::rules::{Refusal, Rules};
use stockade_policy::server::Server;
use stockade_policy::wiring::Transport;
use stockade_policy::{explain, template, text};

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

pub(super) fn run(host: &Host, format: Format) -> Outcome {
    let config = host.store.config()?;
    let entries = &config.gateway.entries;
    // What is installed is worth seeing even while the rules or the registry are broken.
    let rules = host.store.rules().inspect_err(|error| ui::warn(&explain(error))).ok();
    let registry = rules.as_ref().map(|_| registry::in_force(host)).transpose();
    let registry = registry.inspect_err(|error| ui::warn(&explain(error))).ok().flatten();
    let rows: Vec<_> = entries.iter().map(|entry| row(host, rules.as_ref(), entry)).collect();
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
                host,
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

fn row<'a>(host: &Host, rules: Option<&Rules>, Entry { name, server }: &'a Entry) -> Row<'a> {
    let mistake =
        server.as_ref().err().map(|mistake| mistake.in_file(host.store.config_file().display()));
    let server = server.as_ref().ok();
    let refusal = server
        .zip(rules)
        .and_then(|(server, rules)| Launch::new(host, rules, server).admit().err());
    let receipt = server
        .and_then(|server| host.store.nearest_receipt(server).ok()?.filter(|r| r.is_for(server)));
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
            .and_then(|server| host.store.approved_offer(server).ok()?)
            .map(|offer| offer.tools.len()),
        capabilities: server.and_then(|server| server.capabilities.as_ref()),
        error: mistake.or(refusal.map(|why| why.to_string())),
    }
}

fn access(host: &Host, mode: SandboxMode, server: &Server) -> Cell {
    match (&server.capabilities, mode) {
        _ if server.wiring.transport == Transport::Http => "remote".into(),
        (Some(capabilities), _) => grants_in_brief(host, capabilities).into(),
        (None, SandboxMode::Off) => Tone::Bad.cell("NOT SANDBOXED"),
        (None, mode) => format!("as `addons.sandbox = \"{}\"`", mode.label()).into(),
    }
}

pub(crate) fn grants_in_brief(host: &Host, capabilities: &Capabilities) -> String {
    let path = |stored: &str| match stored {
        WHOLE_DISK => "the disk".to_owned(),
        _ => host.abbreviate(template::display(stored).as_ref()),
    };
    let mut parts = Vec::new();
    for (verb, paths) in [("reads", capabilities.readable()), ("writes", capabilities.writable())] {
        let paths: Vec<_> = paths.into_iter().map(path).collect();
        parts.extend((!paths.is_empty()).then(|| format!("{verb} {}", paths.join(", "))));
    }
    match capabilities.host_limit() {
        None => parts.push("network".to_owned()),
        Some([]) => {}
        Some(hosts) => parts.push(format!(
            "reaches {}",
            Vec::from_iter(hosts.iter().map(ToString::to_string)).join(", ")
        )),
    }
    parts.extend(capabilities.env.iter().map(|name| format!("${name}")));
    if parts.is_empty() { "nothing but its own data".to_owned() } else { parts.join("; ") }
}

/// What an entry runs, on one line.
pub(super) fn summary(host: &Host, server: &Server) -> String {
    let wiring = without_secrets(server).wiring;
    let summary = match &server.package {
        Some(package) => package.to_string(),
        None if wiring.transport == Transport::Http => wiring.url,
        None => host.abbreviate(wiring.command_line().as_ref()),
    };
    text::one_line(&summary).into_owned()
}
