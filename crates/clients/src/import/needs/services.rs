//! The services on this machine that a server talks to without being told of them.

use std::collections::BTreeMap;

use stockade_launch::parse_env_file;
use stockade_permissions::{Grants, Network, append_new};
use stockade_types::hosts::HostRule;

use super::{Need, Unlisted};
use crate::import::downloads::{shell_script, text_of};
use crate::import::grants::{private_host_in, private_hosts_among};
use crate::import::own_code::OwnCode;

/// A word in a server's name, and the usual port of the local program that such a server controls.
/// The first match counts.
const USUAL_PORTS: &[(&str, u16)] = &[
    ("vite", 5173),
    ("vue", 5173),
    ("storybook", 6006),
    ("astro", 4321),
    ("expo", 8081),
    ("metro", 8081),
    ("jupyter", 8888),
    ("ollama", 11434),
    ("blender", 9876),
    ("devtools", 3000),
];
/// More than these would not fit in a line of the plan.
const MAX_SERVICES: usize = 5;

pub(super) fn named_after(server: &Unlisted<'_>) -> Option<Need> {
    let granted = server.permissions.network.hosts();
    // An entry that names a local service has said where its program is.
    if granted.iter().any(|rule| !HostRule::Public.covers(rule)) {
        return None;
    }
    let words = server.name_words();
    let (_, port) = USUAL_PORTS.iter().find(|(name, _)| words.iter().any(|word| word == name))?;
    let service = private_host_in(&format!("http://localhost:{port}"))?;
    need_of(server, "a local program, whose port may be another one", vec![service])
}

/// Finds the services that the server's shell script names, or the `.env` beside its own code.
pub(super) fn in_own_files(server: &Unlisted<'_>) -> Option<Need> {
    let start = server.fixed_start.unwrap_or(&server.user.directory);
    let script = shell_script(server.user, server.recipe, start).unwrap_or_default();
    let commands = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let ends_word = |c: char| c.is_whitespace() || "\"'{}=-".contains(c);
    let words = commands.flat_map(|line| line.split(ends_word));
    let mut services: Vec<_> = words.filter_map(private_host_in).collect();

    if server.fixed_start.is_some() && OwnCode::of(&server.recipe.words).has_launcher {
        let variables = BTreeMap::from_iter(parse_env_file(&text_of(&start.join(".env"))));
        services.extend(private_hosts_among(&variables));
        services.extend(variables.values().filter_map(|value| private_host_in(value)));
    }
    need_of(server, "the local services that its script or its .env names", services)
}

/// `None` if the server can reach all of the services already.
fn need_of(server: &Unlisted<'_>, what: &str, services: Vec<HostRule>) -> Option<Need> {
    let network = &server.permissions.network;
    let mut hosts = Vec::new();
    for service in services {
        let is_granted = network.hosts().iter().any(|rule| rule.covers(&service));
        if !is_granted && *network != Network::Any && hosts.len() < MAX_SERVICES {
            append_new(&mut hosts, &[service]);
        }
    }
    if hosts.is_empty() {
        return None;
    }
    Some(Need { what: format!("to reach {what}"), grants: Grants { hosts, ..Grants::default() } })
}
