//! Fires hooks. Only a guard, which is a `pre_tool_call` hook, is ever waited for by a call.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_launch::Role;
use stockade_manifest::plugin::Hook;
use stockade_store::Outcome;
use stockade_types::Globs;

use super::Plugin;
use crate::shared::Shared;
use crate::table::Route;

/// Past either of these, events for hooks that only observe are dropped.
const MOST_WAITING_EVENTS: usize = 4096;
const MOST_WAITING_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Hooks {
    /// By name.
    pub(crate) plugins: Vec<Rc<Plugin>>,
    /// Guards that should run and cannot, each with the reason. They block what they match.
    pub(crate) broken_guards: Vec<(Globs, String)>,
}

impl Hooks {
    /// The plugins with this hook. A hook on calls is asked for by the tool's names.
    fn listening(&self, hook: Hook, names: &[&str]) -> Vec<Rc<Plugin>> {
        let listens = |plugin: &&Rc<Plugin>| {
            plugin
                .found
                .manifest
                .hooks
                .get(&hook)
                .is_some_and(|spec| spec.matcher.matches_any(names))
        };
        self.plugins.iter().filter(listens).cloned().collect()
    }

    /// The guards that a call has to pass, or why it is blocked outright.
    pub(crate) fn guards(&self, route: &Route) -> Result<Vec<Rc<Plugin>>, String> {
        match self.broken_guards.iter().find(|(matcher, _)| matcher.matches_any(&route.names())) {
            Some((_, why)) => {
                Err(format!("stockade: the call is blocked, since its guard cannot run: {why}"))
            }
            None => Ok(self.listening(Hook::PreToolCall, &route.names())),
        }
    }

    pub(crate) fn after(&self, route: &Route, arguments: &str) -> Option<After> {
        let observers = Some(self.listening(Hook::PostToolCall, &route.names()))
            .filter(|all| !all.is_empty())?;
        Some(After { observers, opening: opening(Hook::PostToolCall, route, arguments) })
    }

    /// Starts a hook in the background. `fields` is an object.
    pub(crate) fn fire(&self, hook: Hook, fields: &Value) {
        observe(self.listening(hook, &[]), hook, &payload(hook, fields));
    }
}

/// What a hook reads on its standard input.
pub fn payload(hook: Hook, fields: &Value) -> String {
    let mut payload = json!({ "hook": hook.label() });
    let others = fields.as_object().into_iter().flatten().filter(|(key, _)| *key != "hook");
    others.for_each(|(key, value)| payload[key] = value.clone());
    payload.to_string()
}

/// A call's payload without its closing brace. The arguments stay as the client wrote them.
fn opening(hook: Hook, route: &Route, arguments: &str) -> String {
    let mut opening =
        payload(hook, &json!({ "tool": route.full_name, "server": route.tool.addon() }));
    opening.pop();
    opening + ",\"arguments\":" + arguments
}

/// Runs the guards in order, and returns the first one's objection.
pub(crate) fn consult(
    guards: Vec<Rc<Plugin>>,
    route: &Route,
    arguments: &str,
) -> impl Future<Output = Option<String>> + use<> {
    let (input, tool) = (
        Arc::<[u8]>::from((opening(Hook::PreToolCall, route, arguments) + "}").into_bytes()),
        route.full_name.clone(),
    );
    async move {
        for guard in guards {
            if let Some(why) =
                guard.run(Role::Hook(Hook::PreToolCall), Arc::clone(&input)).await.failure
            {
                guard.shared.record(
                    "call_blocked",
                    &json!({ "addon": guard.name(), "kind": "plugin", "tool": tool }),
                );
                return Some(format!(
                    "stockade: blocked by plugin `{}`, which {why}",
                    guard.name()
                ));
            }
        }
        None
    }
}

/// The observers of a call that is still open.
#[derive(Clone)]
pub(crate) struct After {
    observers: Vec<Rc<Plugin>>,
    opening: String,
}

impl After {
    /// `result` is raw JSON, already redacted, or empty if none came.
    pub(crate) fn notify(self, outcome: Outcome, result: &str, took: Duration) {
        let (is_error, ms, result) = (
            outcome != Outcome::Ok,
            took.as_millis(),
            if result.is_empty() { "null" } else { result },
        );
        let payload = format!(
            "{},\"is_error\":{is_error},\"duration_ms\":{ms},\"result\":{result}}}",
            self.opening
        );
        observe(self.observers, Hook::PostToolCall, &payload);
    }
}

fn observe(observers: Vec<Rc<Plugin>>, hook: Hook, payload: &str) {
    let input = Arc::<[u8]>::from(payload.as_bytes());
    for plugin in observers {
        let Shared { backlog, warn, .. } = &*plugin.shared;
        let is_full =
            backlog.events.get() >= MOST_WAITING_EVENTS || backlog.bytes.get() > MOST_WAITING_BYTES;
        if is_full && hook != Hook::OnSessionEnd {
            if !backlog.has_overflowed.replace(true) {
                warn(&format!(
                    "plugin `{}` cannot keep up, so it is missing events",
                    plugin.name()
                ));
            }
            continue;
        }
        backlog.events.update(|events| events + 1);
        backlog.bytes.update(|bytes| bytes + input.len());
        let input = Arc::clone(&input);
        tokio::task::spawn_local(async move {
            let (size, shared) = (input.len(), &plugin.shared);
            if let Some(why) = plugin.run(Role::Hook(hook), input).await.failure {
                shared.record(
                    "hook_failed",
                    &json!({ "addon": plugin.name(), "kind": "plugin", "hook": hook }),
                );
                (shared.warn)(&format!(
                    "the {} hook of plugin `{}` {why}",
                    hook.label(),
                    plugin.name()
                ));
            }
            shared.backlog.events.update(|events| events - 1);
            shared.backlog.bytes.update(|bytes| bytes - size);
            shared.backlog.emptied.notify_waiters();
        });
    }
}
