//! Finds the hooks for an event, and fires them.
//!
//! A `pre_tool_call` hook is *blocking*: a call waits for it, and fails if it does. Every other hook
//! only *observes*, in the background.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};
use stockade_manifest::plugin::Hook;
use stockade_store::Outcome;
use stockade_types::Globs;

use super::runner::Plugin;
use crate::client::Caller;
use crate::failure::Withheld;
use crate::records::{Event, Subject, Summary};
use crate::table::Definition;

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    /// Every plugin that is served, in the order of their names.
    pub(crate) plugins: Vec<Rc<Plugin>>,
    pub(crate) broken: Vec<BrokenHook>,
}

/// A blocking hook that the user has enabled and that cannot run. It blocks every call it matches.
#[derive(Clone)]
pub(crate) struct BrokenHook {
    pub(crate) matcher: Globs,
    pub(crate) plugin: Withheld,
}

impl Hooks {
    /// The plugins whose blocking hooks a call of this tool has to pass, in order.
    pub(crate) fn blocking<'a>(
        &'a self,
        tool: &'a Definition,
    ) -> impl Iterator<Item = &'a Rc<Plugin>> {
        self.plugins.iter().filter(|plugin| has_hook(plugin, Hook::PreToolCall, &tool.names()))
    }

    pub(crate) fn broken_for(&self, tool: &Definition) -> Option<&BrokenHook> {
        self.broken.iter().find(|broken| broken.matcher.matches_any(&tool.names()))
    }

    /// The plugins that want to hear how a call of this tool ends. `None` if there are none.
    pub(crate) fn observers(
        &self,
        caller: &Caller,
        tool: &Definition,
        arguments: &str,
    ) -> Option<Observers> {
        let plugins = self.plugins_with(Hook::PostToolCall, &tool.names());
        if plugins.is_empty() {
            return None;
        }
        Some(Observers {
            plugins,
            call_members: call_members(Hook::PostToolCall, caller, tool, arguments),
        })
    }

    /// Starts an observing hook that is about no tool. `fields` is an object, or null.
    pub(crate) fn fire(&self, hook: Hook, fields: &Value) {
        observe(self.plugins_with(hook, &[]), hook, &payload(hook, fields));
    }

    fn plugins_with(&self, hook: Hook, tool_names: &[&str]) -> Vec<Rc<Plugin>> {
        self.plugins.iter().filter(|plugin| has_hook(plugin, hook, tool_names)).cloned().collect()
    }
}

fn has_hook(plugin: &Plugin, hook: Hook, tool_names: &[&str]) -> bool {
    let spec = plugin.installed.manifest.hooks.get(&hook);
    spec.is_some_and(|spec| spec.matcher.matches_any(tool_names))
}

/// What a hook reads on its standard input.
pub fn payload(hook: Hook, fields: &Value) -> String {
    let mut payload = json!({ "hook": hook.label() });
    for (key, value) in fields.as_object().into_iter().flatten() {
        if key != "hook" {
            payload[key] = value.clone();
        }
    }
    payload.to_string()
}

/// What a blocking hook reads on its standard input.
pub(crate) fn blocking_payload(caller: &Caller, tool: &Definition, arguments: &str) -> Arc<[u8]> {
    format!("{{{}}}", call_members(Hook::PreToolCall, caller, tool, arguments)).into_bytes().into()
}

/// The members of a payload that describe a call. The arguments stay as the client wrote them.
fn call_members(hook: Hook, caller: &Caller, tool: &Definition, arguments: &str) -> String {
    let about_caller = format!(
        r#""session":{},"client":{},"workspace":{}"#,
        json!(caller.client.session.id()),
        json!(caller.profile().name),
        json!(caller.client.workspace.to_string_lossy()),
    );
    let annotations = &tool.annotations().json;
    format!(
        r#""hook":{},"tool":{},"server":{},"arguments":{arguments},"annotations":{annotations},{about_caller}"#,
        json!(hook.label()),
        json!(tool.full_name),
        json!(tool.served_owner()),
    )
}

/// The plugins that wait to hear how one call ends.
pub(crate) struct Observers {
    plugins: Vec<Rc<Plugin>>,
    call_members: String,
}

impl Observers {
    pub(crate) fn notify(self, summary: &Summary<'_>) {
        let payload = format!(
            r#"{{{},"is_error":{},"duration_ms":{},"result":{}}}"#,
            self.call_members,
            summary.outcome != Outcome::Ok,
            summary.took.as_millis(),
            summary.answer.unwrap_or("null"),
        );
        observe(self.plugins, Hook::PostToolCall, &payload);
    }
}

fn observe(plugins: Vec<Rc<Plugin>>, hook: Hook, payload: &str) {
    let input = Arc::<[u8]>::from(payload.as_bytes());
    for plugin in plugins {
        let shared = &plugin.shared;
        if shared.backlog.is_closed.get() {
            return;
        }
        if shared.backlog.is_full() && hook != Hook::OnSessionEnd {
            if !shared.backlog.has_warned.replace(true) {
                let name = plugin.name();
                shared.warn(format!("plugin `{name}` cannot keep up, so it is missing events"));
            }
            continue;
        }
        shared.backlog.add(input.len());
        tokio::task::spawn_local(run_observing_hook(plugin, hook, Arc::clone(&input)));
    }
}

async fn run_observing_hook(plugin: Rc<Plugin>, hook: Hook, input: Arc<[u8]>) {
    let shared = &plugin.shared;
    let input_bytes = input.len();
    if let Some(failure) = plugin.run_hook(hook, input).await.failure {
        let name = plugin.name();
        shared.records.event(
            shared.clients.identity(),
            &Event::HookFailed { plugin: Subject::plugin(name), hook },
        );
        shared.warn(format!("the {} hook of plugin `{name}` {failure}", hook.label()));
    }
    shared.backlog.remove(input_bytes);
}
