//! Every addon and plugin with its labels and its [`Reach`], for the page.

use serde::Serialize;
use stockade_diagnostics::text;
use stockade_launch::{Launch, Report};
use stockade_manifest::risk::{self, Finding};
use stockade_mcp::tool::Tool;
use stockade_policy::flow::{FlowMode, Label, Labels, Override};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::RulesWatch;

use super::entry::installed_entry;
use super::list::{Listed, Status, list};
use super::masking::mask_text;
use super::reach::{Reach, addon_reach, local_reach};
use crate::context::Ops;
use crate::error::Error;
use crate::plugins;

const MAX_DESCRIPTION_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Inventory {
    pub gateway_enabled: bool,
    pub flow_mode: FlowMode,
    pub addons: Vec<Inventoried>,
    pub plugins: Vec<InventoriedPlugin>,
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
    pub tool_labels: Vec<ToolLabel>,
    /// `None` for an entry with a mistake.
    pub reach: Option<Reach>,
}

/// A label that an entry gives to some of its tools, or takes from them.
#[derive(Serialize)]
pub struct ToolLabel {
    pub tools: String,
    pub label: Label,
    pub is_on: bool,
}

#[derive(Serialize)]
pub struct InventoriedPlugin {
    pub name: String,
    pub status: &'static str,
    /// Why it is invalid, unapproved or withheld.
    pub problem: Option<String>,
    pub labels: Labels,
    /// `None` if its manifest cannot be read.
    pub reach: Option<Reach>,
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
            tool_labels: server.map(tool_labels).unwrap_or_default(),
            reach: server.map(|server| addon_reach(ops, &rules, server)),
            name,
        });
    }
    let plugins = plugins::list(ops)?.plugins.into_iter();
    Ok(Inventory {
        gateway_enabled: listing.gateway_enabled,
        flow_mode: rules.flow_mode(),
        addons,
        plugins: plugins.map(|plugin| inventoried_plugin(ops, &rules, plugin)).collect(),
    })
}

fn tool_labels(server: &ServerEntry) -> Vec<ToolLabel> {
    let mut labels = Vec::new();
    for &Override { ref tools, label, is_on } in server.labels.iter() {
        if let Some(tools) = tools {
            labels.push(ToolLabel { tools: tools.text().to_string(), label, is_on });
        }
    }
    labels
}

fn inventoried_plugin(ops: &Ops, rules: &Rules, plugin: plugins::Listed) -> InventoriedPlugin {
    let manifest = plugin.manifest.as_ref();
    InventoriedPlugin {
        name: plugin.name,
        status: plugin.status.label(),
        problem: plugin.status.reason().map(mask_text),
        labels: manifest
            .map(|manifest| ops.user().plugin_labels(rules, manifest))
            .unwrap_or_default(),
        reach: manifest.map(|manifest| local_reach(ops, &rules.plugin_isolation(manifest))),
    }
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
