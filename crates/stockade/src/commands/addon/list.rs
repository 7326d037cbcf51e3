//! `stockade addon list`

use serde::Serialize;
use serde_json::json;
use stockade_launch::Host;
use stockade_policy::capabilities::{Capabilities, Network, WHOLE_DISK};
use stockade_policy::config::{Config, Entry, SandboxMode};
use stockade_policy::server::Server;
use stockade_policy::wiring::Transport;
use stockade_policy::{template, text};

use crate::args::Format;
use crate::consent::without_secrets;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Cell, Stream, Table, Tone};

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    version: &'a str,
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
    let rows: Vec<_> = entries.iter().map(|entry| row(host, entry)).collect();
    if format.json {
        ui::json(&json!({ "gateway_enabled": config.gateway.enabled, "installed": rows }));
        return DONE;
    }
    if rows.is_empty() {
        ui::say("No addon is installed.");
        return DONE;
    }
    let mut table = Table::with_header(&["NAME", "VERSION", "STATUS", "TOOLS", "ACCESS"]);
    for (row, entry) in rows.iter().zip(entries) {
        let tone = if row.error.is_some() { Tone::Bad } else { Tone::Plain };
        let tools = row.tools.map_or("?".to_owned(), |tools| tools.to_string());
        let last = match &entry.server {
            Ok(server) => access(host, &config, server),
            Err(_) => row.error.clone().unwrap_or_default().into(),
        };
        table.row([
            row.name.into(),
            text::shorten(row.version, 24).into(),
            tone.cell(row.status),
            tools.into(),
            last,
        ]);
    }
    table.print(Stream::Out);
    if !config.gateway.enabled {
        ui::warn("`gateway.enabled` is off, so no addon is served");
    }
    DONE
}

fn row<'a>(host: &Host, Entry { name, server }: &'a Entry) -> Row<'a> {
    let error =
        server.as_ref().err().map(|mistake| mistake.in_file(host.store.config_file().display()));
    let server = server.as_ref().ok();
    Row {
        name,
        version: server.map_or("", |server| &server.version),
        status: match server {
            Some(server) if server.enabled => "enabled",
            Some(_) => "disabled",
            None => "invalid",
        },
        enabled: server.is_some_and(|server| server.enabled),
        source: server.and_then(|server| server.source.as_deref()),
        tools: server
            .and_then(|server| host.store.recorded_tools(server).ok()?)
            .map(|tools| tools.len()),
        capabilities: server.and_then(|server| server.capabilities.as_ref()),
        error,
    }
}

fn access(host: &Host, config: &Config, server: &Server) -> Cell {
    match (&server.capabilities, config.addons.sandbox) {
        _ if server.wiring.transport == Transport::Http => "remote".into(),
        (Some(capabilities), _) => grants_in_brief(host, capabilities).into(),
        (None, SandboxMode::Off) => Tone::Bad.cell("NOT SANDBOXED"),
        (None, mode) => format!("as `addons.sandbox = \"{}\"`", mode.label()).into(),
    }
}

pub(super) fn grants_in_brief(host: &Host, capabilities: &Capabilities) -> String {
    let path = |stored: &str| match stored {
        WHOLE_DISK => "the disk".to_owned(),
        _ => host.abbreviate(template::display(stored).as_ref()),
    };
    let mut parts = Vec::new();
    for (verb, paths) in [("reads", capabilities.readable()), ("writes", capabilities.writable())] {
        let paths: Vec<_> = paths.into_iter().map(path).collect();
        parts.extend((!paths.is_empty()).then(|| format!("{verb} {}", paths.join(", "))));
    }
    parts.extend((capabilities.network == Network::Full).then(|| "network".to_owned()));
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
