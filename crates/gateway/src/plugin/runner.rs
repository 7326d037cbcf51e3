//! One approved plugin in the gateway: its tools, and the running of its commands.

pub(crate) mod hooks;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use stockade_launch::{Finished, PluginFailure, PluginLaunch, Role};
use stockade_manifest::plugin::ToolSpec;
use stockade_mcp::tool::Tool;
use stockade_store::{Outcome, ToolId};
use tokio::sync::Semaphore;

use self::hooks::After;
use crate::client::Client;
use crate::shared::Shared;
use crate::table::{Route, ToolTable};

/// Each run is a process, so a burst of calls has to queue.
const MOST_RUNS_AT_ONCE: usize = 16;

pub(crate) struct Plugin {
    pub(crate) found: Arc<stockade_store::Plugin>,
    pub(crate) table: Rc<ToolTable>,
    pub(crate) offers_tools: bool,
    shared: Rc<Shared>,
    /// For its tools, its guard and its other hooks, apart so that none waits on another. Those
    /// others run one at a time, in order.
    turns: [Semaphore; 3],
    /// Has no permits, so a wait on it ends only when it is closed.
    is_retired: Semaphore,
    launch_is_logged: Cell<bool>,
}

/// Ends a run when whoever waits for it goes away.
struct CallOff(Arc<AtomicBool>);

impl Drop for CallOff {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Plugin {
    /// `offers_tools` is false where another extension alone is served. Its hooks run regardless.
    pub(crate) fn new(
        shared: &Rc<Shared>,
        found: stockade_store::Plugin,
        offers_tools: bool,
    ) -> Rc<Self> {
        let tool = |ToolSpec { name, description, input_schema, .. }: &ToolSpec| {
            let definition =
                json!({ "name": name, "description": description, "inputSchema": input_schema });
            Tool::new(serde_json::value::to_raw_value(&definition).ok()?)
        };
        let tools = found.manifest.tools.iter().filter(|_| offers_tools).filter_map(tool).collect();
        Rc::new(Self {
            table: Rc::new(ToolTable::new(
                &found.manifest.name,
                shared.prefixes_names,
                tools,
                |route| shared.hides(route),
            )),
            offers_tools,
            found: Arc::new(found),
            shared: Rc::clone(shared),
            turns: [MOST_RUNS_AT_ONCE, MOST_RUNS_AT_ONCE, 1].map(Semaphore::new),
            is_retired: Semaphore::new(0),
            launch_is_logged: Cell::new(false),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.found.manifest.name
    }

    /// Ends its runs, since it is no longer approved.
    pub(crate) fn retire(&self) {
        self.turns.iter().chain([&self.is_retired]).for_each(Semaphore::close);
    }

    pub(crate) async fn run(&self, role: Role, input: Arc<[u8]>) -> Finished {
        let failed =
            |_: &str| Finished { failure: Some(PluginFailure::Withdrawn), ..Finished::default() };
        let turns = &self.turns[match role {
            Role::Tool(_) => 0,
            Role::Hook(stockade_manifest::plugin::Hook::PreToolCall) => 1,
            Role::Hook(_) => 2,
        }];
        let withdrawn = "was changed, removed or revoked during the call";
        let Ok(_turn) = turns.acquire().await else { return failed(withdrawn) };
        let (user, rules) =
            (Arc::clone(&self.shared.user), Arc::clone(&self.shared.rules.borrow()));
        let (plugin, call_off) = (Arc::clone(&self.found), CallOff(Arc::default()));
        let called_off = Arc::clone(&call_off.0);
        let running = tokio::task::spawn_blocking(move || {
            PluginLaunch { user: &user, rules: &rules, plugin: &plugin }.run(
                &role,
                &input,
                &called_off,
            )
        });
        let finished = tokio::select! {
            finished = running => finished.unwrap_or_else(|error| failed(&error.to_string())),
            _ = self.is_retired.acquire() => failed(withdrawn),
        };
        if let Some(report) =
            finished.report.as_ref().filter(|_| !self.launch_is_logged.replace(true))
        {
            let version = &self.found.manifest.version;
            self.shared.record("launch", &json!({ "addon": self.name(), "kind": "plugin", "version": version, "enforcement": report }));
        }
        finished
    }

    /// Answers a call of one of its tools.
    pub(crate) fn call(
        self: &Rc<Self>,
        client: &Rc<Client>,
        id: &str,
        arguments: &str,
        route: &Route,
        after: Option<After>,
    ) {
        let (plugin, tool, input) =
            (Rc::clone(self), Arc::<ToolId>::clone(&route.tool), Arc::from(arguments.as_bytes()));
        let failure = |name: &str, why: &str| format!("stockade: plugin `{name}` {why}");
        if let Some(why) = self.shared.returns_a_mask(
            &self.found.manifest.id(),
            self.shared.rules.borrow().masks_plugins(),
            arguments,
        ) {
            return client.tool_error(id, &failure(self.name(), &why));
        }
        let role = Role::Tool(route.index);
        client.answer_later(id, |client, id| async move {
            let finished = plugin.run(role, input).await;
            let stdout = finished.masked_stdout().into_owned();
            let was_redacted = stdout != finished.stdout;
            let (outcome, text) = match finished.failure {
                None => (Outcome::Ok, stdout),
                Some(why) => (Outcome::Error, failure(plugin.name(), &why.to_string())),
            };
            let result = json!({ "content": [{ "type": "text", "text": text }], "isError": outcome != Outcome::Ok }).to_string();
            if was_redacted {
                plugin.shared.note_masks(&plugin.found.manifest.id(), &result);
            }
            client.result(&id, &result);
            plugin.shared.record_call(&tool, outcome, result.len(), finished.took, was_redacted);
            after.into_iter().for_each(|after| after.notify(outcome, &result, finished.took));
        });
    }
}
