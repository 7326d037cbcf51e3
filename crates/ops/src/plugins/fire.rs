//! Runs a hook in every plugin that has it, as the gateway would.

use std::sync::atomic::AtomicBool;

use serde::Serialize;
use serde_json::{Map, Value, json};
use stockade_launch::{PluginCommand, PluginLaunch};
use stockade_manifest::plugin::Hook;
use stockade_policy::rules::Rules;
use stockade_store::audit::ChangeEvent;
use stockade_store::{FoundPlugin, Plugin};
use stockade_types::{ExtensionKind, Globs};

use super::info::Status;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// One event for one hook.
pub struct Firing {
    rules: Rules,
    plugins: Vec<FoundPlugin>,
    hook: Hook,
    fields: Value,
}

pub enum Step<'a> {
    /// The plugin's blocking hook cannot run, which blocks the call.
    Blocked(HookResult),
    Skipped {
        plugin: &'a str,
        reason: String,
    },
    Run(RunHook<'a>),
}

#[derive(Serialize)]
pub struct HookResult {
    pub plugin_name: String,
    pub success: bool,
    /// With secrets masked.
    pub output: String,
    pub error: Option<String>,
    pub duration_ms: u64,
}

impl Firing {
    pub fn prepare(ops: &Ops, hook: Hook, fields: Map<String, Value>) -> Result<Self, Error> {
        let rules = ops.rules()?;
        Ok(Self { rules, plugins: ops.store().plugins()?, hook, fields: fields.into() })
    }

    pub fn steps(&self, ops: &Ops) -> Vec<Step<'_>> {
        let blocked = self.plugins.iter().filter_map(|found| self.blocked_by(found));
        let others = self.plugins.iter().filter_map(|found| self.step_for(ops, found));
        blocked.map(Step::Blocked).chain(others).collect()
    }

    fn blocked_by(&self, found: &FoundPlugin) -> Option<HookResult> {
        let (matcher, reason) = found.broken_blocking_hook()?;
        if self.hook != Hook::PreToolCall || !self.is_matched_by(&matcher) {
            return None;
        }
        Some(HookResult {
            plugin_name: found.name.clone(),
            success: false,
            output: String::new(),
            error: Some(format!("the call is blocked, since its guard {reason}")),
            duration_ms: 0,
        })
    }

    fn step_for<'a>(&'a self, ops: &Ops, found: &'a FoundPlugin) -> Option<Step<'a>> {
        let plugin = found.plugin.as_ref().ok()?;
        let matcher = &plugin.manifest.hooks.get(&self.hook)?.matcher;
        let status = Status::of(ops, &self.rules, found);
        if let Some(reason) = status.reason() {
            return Some(Step::Skipped { plugin: &found.name, reason: reason.to_owned() });
        }
        if status != Status::Enabled || !self.is_matched_by(matcher) {
            return None;
        }
        Some(Step::Run(RunHook { firing: self, plugin }))
    }

    /// A tool matches with or without its prefix. An event without a tool always matches.
    fn is_matched_by(&self, matcher: &Globs) -> bool {
        let Some(tool) = self.fields["tool"].as_str() else { return true };
        let unprefixed = tool.split_once("__").map_or(tool, |(_, own)| own);
        matcher.matches_any(&[tool, unprefixed])
    }
}

/// Runs one approved plugin's hook.
pub struct RunHook<'a> {
    firing: &'a Firing,
    plugin: &'a Plugin,
}

impl Plan for RunHook<'_> {
    type Outcome = HookResult;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<HookResult>, Error> {
        let Firing { rules, hook, fields, .. } = self.firing;
        let input = stockade_gateway::hook_payload(*hook, fields);
        let launch = PluginLaunch { user: ops.user(), rules, plugin: self.plugin };
        let finished =
            launch.run(&PluginCommand::Hook(*hook), input.as_bytes(), &AtomicBool::new(false));

        let name = &self.plugin.manifest.name;
        let result = HookResult {
            plugin_name: name.to_string(),
            success: finished.failure.is_none(),
            output: finished.masked_stdout().into_owned(),
            error: finished.failure.as_ref().map(ToString::to_string),
            duration_ms: finished.took.as_millis() as u64,
        };
        let event = ChangeEvent::HookFired {
            addon: name.clone(),
            kind: ExtensionKind::Plugin,
            hook: *hook,
            enforcement: json!(finished.report),
        };
        Ok(Done::logged(result, [event]))
    }
}
