//! What each addon and plugin can reach, for a screen that others may see.
//!
//! An entry can hold a secret in its arguments, variables, headers or address, and masking misses
//! one of unknown form. So nothing here has more of those than a name or a host.

use serde::Serialize;
use stockade_manifest::transport::Transport;
use stockade_permissions::{Isolation, Network, Variables};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use crate::context::Ops;

#[derive(Default, Serialize)]
pub struct Reach {
    pub runs: Runs,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub read_only: Vec<String>,
    pub any_address: bool,
    pub hosts: Vec<String>,
    pub sockets: Vec<String>,
    pub listens: Vec<u16>,
    /// The user's variables that it is given.
    pub variables: Vec<String>,
    pub all_variables: bool,
    pub secrets: Vec<SecretName>,
    /// The variables and headers that its entry sets.
    pub sets: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Runs {
    Confined,
    #[default]
    Unconfined,
    Remote,
}

#[derive(Serialize)]
pub struct SecretName {
    pub name: String,
    /// The one host at which it works, if the addon never gets its value.
    pub host: Option<String>,
}

pub(super) fn addon_reach(ops: &Ops, rules: &Rules, server: &ServerEntry) -> Reach {
    let mut reach = match &server.transport {
        Transport::Stdio(command) => Reach {
            sets: command.env.keys().cloned().collect(),
            ..local_reach(ops, &rules.addon_isolation(server))
        },
        Transport::Http(remote) => Reach {
            runs: Runs::Remote,
            hosts: remote.url.endpoint().map(ToString::to_string).into_iter().collect(),
            variables: server.grants().env,
            sets: remote.headers.keys().cloned().collect(),
            ..Reach::default()
        },
    };
    for secret in &server.secrets {
        let host = secret.host.as_ref().map(ToString::to_string);
        reach.secrets.push(SecretName { name: secret.name.to_string(), host });
    }
    reach
}

pub(super) fn local_reach(ops: &Ops, isolation: &Isolation) -> Reach {
    let Some(granted) = isolation.permissions().filter(|_| ops.user().can_confine()) else {
        return Reach { runs: Runs::Unconfined, all_variables: true, ..Reach::default() };
    };
    let shown = |stored: &[String]| {
        stored.iter().map(|path| ops.abbreviate(template::display(path).as_ref())).collect()
    };
    Reach {
        runs: Runs::Confined,
        reads: shown(&granted.read),
        writes: shown(&granted.write),
        read_only: shown(&granted.protect),
        any_address: granted.network == Network::Any,
        hosts: granted.network.hosts().iter().map(ToString::to_string).collect(),
        sockets: shown(&granted.sockets),
        listens: granted.listen.clone(),
        variables: granted.variables.names().to_vec(),
        all_variables: granted.variables == Variables::All,
        ..Reach::default()
    }
}
