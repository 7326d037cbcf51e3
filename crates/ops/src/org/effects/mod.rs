//! What the policies do to each installed extension, or would do once a file is installed.

mod caps;
mod proposed;

use std::path::Path;

use serde::Serialize;
use stockade_diagnostics::{Hint, with_causes};
use stockade_launch::{Error as LaunchError, Launch, PluginLaunch, in_own_workspace};
use stockade_mcp::annotations::Annotations;
use stockade_mcp::tool::Tool;
use stockade_policy::config::Entry;
use stockade_policy::denying::{KnownAs, ToolLists};
use stockade_policy::refusal::Refusal;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::FoundPlugin;

pub use self::proposed::Proposed;
use crate::clients::{OutsideServer, outside_servers};
use crate::context::Ops;
use crate::error::Error;

#[derive(Serialize)]
pub struct Effects {
    /// The file that was asked about.
    pub file: Option<Proposed>,
    pub addons: Vec<Effect>,
    pub plugins: Vec<Effect>,
    /// The servers for which `doctor` fails. Empty unless a policy forbids them.
    pub outside: Vec<OutsideServer>,
}

#[derive(Default, Serialize)]
pub struct Effect {
    pub name: String,
    pub verdict: Verdict,
    pub enabled: bool,
    pub refusals: Vec<Obstacle>,
    /// False for an addon that has never listed its tools, so that the two lists say nothing.
    pub tools_known: bool,
    pub denied_tools: Vec<String>,
    pub asked_tools: Vec<String>,
    pub caps: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Runs,
    Restricted,
    Refused,
    /// It does not run for a reason that is not a rule's.
    Broken,
}

#[derive(Default, Serialize)]
pub struct Obstacle {
    pub reason: String,
    /// The policy's key, such as `addons.allowlist`.
    pub key: Option<String>,
    /// What that key's list would need.
    pub item: Option<String>,
    pub fix: Option<String>,
}

/// Runs a launch's own checks, and starts and writes nothing.
pub fn effects(ops: &Ops, file: Option<&Path>) -> Result<Effects, Error> {
    let mut rules = ops.rules()?;
    let file = file.map(|path| Proposed::put_in(&mut rules, ops, path)).transpose()?;
    let addons = rules.config.gateway.entries.iter().map(|entry| of_entry(ops, &rules, entry));
    let plugins = ops.store().plugins()?;
    let forbids_outside = rules.check_outside_servers_allowed().is_err();
    Ok(Effects {
        file,
        addons: addons.collect(),
        plugins: plugins.iter().map(|found| of_plugin(ops, &rules, found)).collect(),
        outside: if forbids_outside { outside_servers(ops) } else { Vec::new() },
    })
}

fn of_entry(ops: &Ops, rules: &Rules, entry: &Entry) -> Effect {
    match &entry.server {
        Ok(server) => of_addon(ops, rules, server),
        Err(mistake) => {
            Effect::broken(&entry.name, mistake.in_file(ops.store().config_file().display()))
        }
    }
}

fn of_addon(ops: &Ops, rules: &Rules, server: &ServerEntry) -> Effect {
    let user = in_own_workspace(ops.user(), server);
    let launch = Launch::addon(&user, rules, server);
    let mut effect = Effect::new(&server.name, server.enabled, &launch.refusals());
    effect.caps = caps::of_addon(&user, rules, server);

    let ask_lists: Vec<_> = rules.all_tool_rules().map(|(_, tools)| &tools.ask).collect();
    let asked = ToolLists::asked(rules, &launch.known_as(&ask_lists), &server.names());
    let denied = launch.denied_tools();
    let offer = ops.store().approved_offer(server).ok().flatten();
    effect.tools_known = offer.is_some();
    for tool in offer.into_iter().flat_map(|offer| offer.tools).filter_map(Tool::new) {
        let is_destructive = Annotations::of(tool.definition.get()).is_destructive;
        effect.add_tool(&tool.name, is_destructive, &denied, &asked);
    }
    effect.settle()
}

fn of_plugin(ops: &Ops, rules: &Rules, found: &FoundPlugin) -> Effect {
    let plugin = match &found.plugin {
        Ok(plugin) => plugin,
        Err(error) => return Effect::broken(&found.name, error.to_string()),
    };
    let manifest = &plugin.manifest;
    let launch = PluginLaunch { user: ops.user(), rules, plugin };
    let is_enabled = !found.is_disabled() && found.approved().is_ok();
    let mut effect = Effect::new(&found.name, is_enabled, &launch.refusals());
    effect.caps = caps::of_plugin(&launch);

    let known = KnownAs::of_plugin(&manifest.name, &manifest.version);
    let denied = ToolLists::denied(rules, &known);
    let asked = ToolLists::asked(rules, &known, &[&manifest.name]);
    effect.tools_known = true;
    for tool in &manifest.tools {
        // A plugin's tools have no annotations, so each counts as destructive.
        effect.add_tool(&tool.name, true, &denied, &asked);
    }
    effect.settle()
}

impl Effect {
    fn new(name: &str, enabled: bool, errors: &[LaunchError]) -> Self {
        let verdict = if errors.iter().any(|error| matches!(error, LaunchError::Refused(_))) {
            Verdict::Refused
        } else if errors.is_empty() {
            Verdict::Runs
        } else {
            Verdict::Broken
        };
        let refusals = errors.iter().map(Obstacle::of).collect();
        Self { name: name.to_owned(), verdict, enabled, refusals, ..Self::default() }
    }

    fn broken(name: &str, reason: String) -> Self {
        let refusals = vec![Obstacle { reason, ..Obstacle::default() }];
        Self { name: name.to_owned(), verdict: Verdict::Broken, refusals, ..Self::default() }
    }

    fn add_tool(
        &mut self,
        name: &str,
        is_destructive: bool,
        denied: &ToolLists,
        asked: &ToolLists,
    ) {
        if denied.policy_covering(name, || is_destructive).is_some() {
            self.denied_tools.push(name.to_owned());
        } else if asked.policy_covering(name, || is_destructive).is_some() {
            self.asked_tools.push(name.to_owned());
        }
    }

    fn settle(mut self) -> Self {
        let restrictions = [&self.denied_tools, &self.asked_tools, &self.caps];
        if self.verdict == Verdict::Runs && restrictions.iter().any(|list| !list.is_empty()) {
            self.verdict = Verdict::Restricted;
        }
        self
    }
}

impl Obstacle {
    fn of(error: &LaunchError) -> Self {
        let mut obstacle =
            Self { reason: with_causes(error), fix: error.hint(), ..Self::default() };
        if let LaunchError::Refused(Refusal::Policy { objection, .. }) = error {
            obstacle.key = Some(format!("addons.{}", objection.key()));
            obstacle.item = objection.missing_item();
        }
        obstacle
    }
}
