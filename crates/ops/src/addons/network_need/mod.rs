//! Tells an API client that has no network. Such an addon starts well, and fails at its first call.
//!
//! No tool is called to find out, since any call may change something. So this is a guess, from what
//! the addon is given, what its code names and what its tools say of themselves.

mod hosts_in_code;

use serde_json::Value;
use stockade_diagnostics::text;
use stockade_launch::Secrets;
use stockade_permissions::secret::reference;
use stockade_policy::offer::{ItemKind, Offer};
use stockade_policy::server::ServerEntry;
use stockade_redact::{is_secret_name, secrets_in_arguments};
use stockade_types::hosts::HostRule;

use self::hosts_in_code::api_hosts_in_code;
use super::typed_secrets::is_secret;
use crate::installer::Installer;

const MAX_HOSTS: usize = 3;
const MAX_NAME_CHARS: usize = 60;

#[derive(Debug)]
pub struct NetworkNeed {
    /// What the guess rests on: "it is given the key API_KEY".
    pub sign: String,
    /// The hosts that it probably calls. There may be none.
    pub hosts: Vec<HostRule>,
}

impl NetworkNeed {
    /// `None` if the addon has some network, or shows no sign of needing one.
    pub(super) fn of(
        installer: &Installer,
        server: &ServerEntry,
        offer: Option<&Offer>,
    ) -> Option<Self> {
        server.transport.command()?;
        let isolation = installer.rules.addon_isolation(server);
        let permissions = isolation.permissions()?;
        // An addon with a socket has been given its way to a service.
        if !permissions.network.is_closed() || !permissions.sockets.is_empty() {
            return None;
        }
        if let Some(need) = Self::at("its settings name", hosts_in_settings(installer, server)) {
            return Some(need);
        }
        let in_code = api_hosts_in_code(installer.ops.user(), server);
        if let Some(need) = Self::at("its code names", in_code) {
            return Some(need);
        }
        let sign = given_key(server).or_else(|| outward_tools(offer?))?;
        Some(Self { sign, hosts: Vec::new() })
    }

    fn at(subject: &str, mut hosts: Vec<HostRule>) -> Option<Self> {
        hosts.truncate(MAX_HOSTS);
        let names: Vec<_> = hosts.iter().map(ToString::to_string).collect();
        (!hosts.is_empty()).then(|| Self { sign: format!("{subject} {}", names.join(", ")), hosts })
    }
}

/// The hosts of the addresses among the arguments, the variables and the secrets.
fn hosts_in_settings(installer: &Installer, server: &ServerEntry) -> Vec<HostRule> {
    let stdio = server.transport.keys().stdio;
    let mut texts: Vec<_> = stdio.args.into_iter().chain(stdio.env.into_values()).collect();
    if let Ok(secrets) = Secrets::of(installer.ops.user(), server) {
        texts.extend(server.secrets.iter().map(|secret| secrets.fill(&reference(&secret.name))));
    }
    let mut hosts = Vec::new();
    for host in texts.iter().filter_map(|text| HostRule::of_address_in(text)) {
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    hosts
}

fn given_key(server: &ServerEntry) -> Option<String> {
    let stdio = server.transport.keys().stdio;
    let mut names: Vec<_> = server.secrets.iter().map(|secret| secret.name.clone()).collect();
    names.extend(server.grants().env.into_iter().filter(|name| is_secret_name(name)));
    for (name, value) in stdio.env {
        if is_secret(&name, &value) {
            names.push(name);
        }
    }
    if let Some(name) = names.first() {
        return Some(format!("it is given the key {name}"));
    }
    secrets_in_arguments(&stdio.args)
        .next()
        .map(|_| "it is given a key in its arguments".to_owned())
}

fn outward_tools(offer: &Offer) -> Option<String> {
    let mut tools: Vec<_> = offer.items().filter(|item| item.kind == ItemKind::Tool).collect();
    tools.retain(|tool| {
        tool.meaning["annotations"]["openWorldHint"] == true
            || requires_url(&tool.meaning["inputSchema"])
    });
    let first = text::shorten(&tools.first()?.name, MAX_NAME_CHARS);
    Some(match tools.len() - 1 {
        0 => format!("its tool `{first}` seems to reach the outside world"),
        more => format!("its tool `{first}` and {more} more seem to reach the outside world"),
    })
}

fn requires_url(schema: &Value) -> bool {
    let required = schema["required"].as_array().into_iter().flatten();
    required.filter_map(Value::as_str).any(|name| matches!(name, "url" | "urls"))
}
