//! What each addon can reach, for a screen that others may see.
//!
//! An entry can hold a secret in its arguments, variables, headers or address, and masking misses
//! one of unknown form. So nothing here has more of those than a name or a host.

use serde::Serialize;
use stockade_diagnostics::text;
use stockade_launch::{Launch, Report};
use stockade_manifest::risk::{self, Finding};
use stockade_manifest::transport::Transport;
use stockade_mcp::tool::Tool;
use stockade_permissions::Network;
use stockade_policy::flow::{FlowMode, Labels};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::RulesWatch;
use stockade_types::template;

use super::entry::installed_entry;
use super::list::{Listed, Status, list};
use super::masking::mask_text;
use crate::context::Ops;
use crate::error::Error;

const MAX_DESCRIPTION_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Inventory {
    pub gateway_enabled: bool,
    pub flow_mode: FlowMode,
    pub addons: Vec<Inventoried>,
}

#[derive(Serialize)]
pub struct Inventoried {
    pub name: String,
    pub version: String,
    pub status: Status,
    /// Why it is invalid, withheld or revoked.
    pub problem: Option<String>,
    /// Unknown until the addon has been started once.
    pub tools: Option<usize>,
    pub labels: Labels,
    /// `None` for an entry with a mistake.
    pub reach: Option<Reach>,
}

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

/// What takes too long to work out for every addon at once.
#[derive(Serialize)]
pub struct Particulars {
    pub description: String,
    pub tools: Option<Vec<String>>,
    pub enforcement: Report,
    pub findings: Vec<Finding>,
}

/// Tells when an [`Inventory`] is out of date because the rules have changed.
pub struct InventoryWatch(RulesWatch);

impl InventoryWatch {
    /// Start this before taking the inventory, so that no change falls between the two.
    pub fn start(ops: &Ops) -> Self {
        Self(ops.store().watch_rules(&ops.user().directory))
    }

    pub fn has_changed(&mut self) -> bool {
        self.0.any_changed()
    }
}

pub fn inventory(ops: &Ops) -> Result<Inventory, Error> {
    let rules = ops.rules()?;
    let listing = list(ops)?;
    let mut addons = Vec::new();
    for Listed { name, version, status, tools, error, .. } in listing.installed {
        let server = rules.config.entry(&name).and_then(|entry| entry.server.as_ref().ok());
        let server = server.filter(|_| status != Status::Invalid);
        addons.push(Inventoried {
            version,
            status,
            problem: error.as_deref().map(mask_text),
            tools,
            labels: server
                .map(|server| ops.user().addon_labels(&rules, server))
                .unwrap_or_default(),
            reach: server.map(|server| reach(ops, &rules, server)),
            name,
        });
    }
    Ok(Inventory { gateway_enabled: listing.gateway_enabled, flow_mode: rules.flow_mode(), addons })
}

pub fn particulars(ops: &Ops, name: &str) -> Result<Particulars, Error> {
    let rules = ops.rules()?;
    let server = installed_entry(ops, &rules.config, name)?;
    let preview = Launch::addon(ops.user(), &rules, &server).preview()?;
    let mut findings = preview.findings;
    findings.extend(risk::assess(&server.transport));
    risk::sort(&mut findings);
    for finding in &mut findings {
        finding.message = mask_text(&finding.message);
    }
    let about = ops.store().nearest_receipt(&server)?.unwrap_or_default().about;
    let offer = ops.store().approved_offer(&server)?;
    let tools = offer.map(|offer| offer.tools.into_iter().filter_map(Tool::new));
    Ok(Particulars {
        description: text::shorten(&about.description, MAX_DESCRIPTION_CHARS).into_owned(),
        tools: tools.map(|tools| tools.map(|tool| tool.name).collect()),
        enforcement: preview.enforcement,
        findings,
    })
}

fn reach(ops: &Ops, rules: &Rules, server: &ServerEntry) -> Reach {
    let mut reach = Reach::default();
    for secret in &server.secrets {
        let host = secret.host.as_ref().map(ToString::to_string);
        reach.secrets.push(SecretName { name: secret.name.to_string(), host });
    }
    let command = match &server.transport {
        Transport::Stdio(command) => command,
        Transport::Http(remote) => {
            return Reach {
                runs: Runs::Remote,
                hosts: remote.url.endpoint().map(ToString::to_string).into_iter().collect(),
                variables: server.grants().env,
                sets: remote.headers.keys().cloned().collect(),
                ..reach
            };
        }
    };
    reach.sets = command.env.keys().cloned().collect();

    let isolation = rules.addon_isolation(server);
    let Some(granted) = isolation.permissions().filter(|_| ops.user().can_confine()) else {
        return reach;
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
        ..reach
    }
}
