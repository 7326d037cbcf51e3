//! One approved plugin: its tools, and the queues in which its commands wait to run.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use serde_json::value::RawValue;
use stockade_launch::{PluginCommand, PluginFailure, PluginLaunch, PluginOutcome, Report};
use stockade_manifest::plugin::{Hook, ToolSpec};
use stockade_mcp::repair::{self, Kind};
use stockade_mcp::revision::Era;
use stockade_mcp::tool::Tool;
use stockade_policy::denying::{KnownAs, ToolLists};
use stockade_policy::rules::Rules;
use stockade_types::PluginName;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::records::{Event, Subject};
use crate::session::Opened;
use crate::shared::Shared;
use crate::table::{Naming, Table};

/// Each run is a process, so a burst of calls has to queue.
const MAX_RUNS_AT_ONCE: usize = 16;

pub(crate) struct Plugin {
    pub(crate) installed: Arc<stockade_store::Plugin>,
    pub(crate) tools: Rc<Table>,
    /// False where another extension is served alone. The plugin's hooks run regardless.
    pub(crate) offers_tools: bool,
    pub(super) shared: Rc<Shared>,
    // Three queues, so that no kind of command waits for another kind.
    tool_turns: Arc<Semaphore>,
    blocking_hook_turns: Arc<Semaphore>,
    /// Observing hooks run one at a time, in the order of their events.
    observing_hook_turns: Arc<Semaphore>,
    /// Has no permits, so a wait for one ends only when the plugin is retired.
    retirement: Semaphore,
    has_recorded_launch: Cell<bool>,
    open_calls: RefCell<Vec<Weak<Opened>>>,
}

/// The right to run one of a plugin's commands now.
pub(crate) struct Turn {
    pub(crate) plugin: Rc<Plugin>,
    _permit: OwnedSemaphorePermit,
}

impl Plugin {
    pub(crate) fn new(
        shared: &Rc<Shared>,
        installed: stockade_store::Plugin,
        offers_tools: bool,
    ) -> Rc<Self> {
        let specs = if offers_tools { &installed.manifest.tools[..] } else { &[] };
        let known = KnownAs::of_plugin(&installed.manifest.name, &installed.manifest.version);
        let denied = ToolLists::denied(&shared.current_rules(), &known);
        let tools = Table::new(
            &installed.manifest.name,
            Naming::of_extension(shared.only.is_some()),
            specs.iter().filter_map(definition_of),
            |tool| tool.denied_by(&denied).or_else(|| tool.hidden_by(&shared.project.borrow())),
        );
        Rc::new(Self {
            installed: Arc::new(installed),
            tools: Rc::new(tools),
            offers_tools,
            shared: Rc::clone(shared),
            tool_turns: Arc::new(Semaphore::new(MAX_RUNS_AT_ONCE)),
            blocking_hook_turns: Arc::new(Semaphore::new(MAX_RUNS_AT_ONCE)),
            observing_hook_turns: Arc::new(Semaphore::new(1)),
            retirement: Semaphore::new(0),
            has_recorded_launch: Cell::new(false),
            open_calls: RefCell::default(),
        })
    }

    /// The call is among [`Self::open_calls`] until the result is dropped.
    pub(crate) fn list_open_call(&self, call: Opened) -> Rc<Opened> {
        let call = Rc::new(call);
        let mut calls = self.open_calls.borrow_mut();
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Rc::downgrade(&call));
        call
    }

    pub(crate) fn open_calls(&self) -> Vec<Rc<Opened>> {
        self.open_calls.borrow().iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn name(&self) -> &PluginName {
        &self.installed.manifest.name
    }

    /// Ends the plugin's runs and empties its queues, since it is no longer approved.
    pub(crate) fn retire(&self) {
        self.tool_turns.close();
        self.blocking_hook_turns.close();
        self.observing_hook_turns.close();
        self.retirement.close();
    }

    /// Waits until one of the plugin's tools may run. `None` if the plugin is retired first.
    pub(crate) async fn tool_turn(self: &Rc<Self>) -> Option<Turn> {
        self.turn(&self.tool_turns).await
    }

    pub(crate) async fn run_hook(self: &Rc<Self>, hook: Hook, input: Arc<[u8]>) -> PluginOutcome {
        let queue = match hook {
            Hook::PreToolCall => &self.blocking_hook_turns,
            _ => &self.observing_hook_turns,
        };
        match self.turn(queue).await {
            Some(turn) => {
                turn.run(self.shared.current_rules(), PluginCommand::Hook(hook), input).await
            }
            None => withdrawn(),
        }
    }

    async fn turn(self: &Rc<Self>, queue: &Arc<Semaphore>) -> Option<Turn> {
        let permit = Arc::clone(queue).acquire_owned().await.ok()?;
        Some(Turn { plugin: Rc::clone(self), _permit: permit })
    }

    /// Only a plugin's first launch is recorded, since each call of a hook or a tool is one.
    fn record_launch(&self, report: &Report) {
        if !self.has_recorded_launch.replace(true) {
            self.shared.records.event(
                self.shared.clients.identity(),
                &Event::Launch {
                    extension: Subject::plugin(self.name()),
                    version: &self.installed.manifest.version,
                    enforcement: Some(report),
                    hosts_seen: None,
                },
            );
        }
    }
}

impl Turn {
    /// Runs a command on another thread. Dropping the future ends the command.
    pub(crate) async fn run(
        self,
        rules: Arc<Rules>,
        role: PluginCommand,
        input: Arc<[u8]>,
    ) -> PluginOutcome {
        let plugin = &self.plugin;
        let user = Arc::clone(&plugin.shared.user);
        let installed = Arc::clone(&plugin.installed);
        let is_cancelled = Arc::<AtomicBool>::default();
        let _cancellation = SetOnDrop(Arc::clone(&is_cancelled));
        let running = plugin.shared.threads.run(move || {
            let launch = PluginLaunch { user: &user, rules: &rules, plugin: &installed };
            launch.run(&role, &input, &is_cancelled)
        });

        let finished = tokio::select! {
            joined = running => joined.unwrap_or_else(not_started),
            _ = plugin.retirement.acquire() => withdrawn(),
        };
        if let Some(report) = &finished.report {
            plugin.record_launch(report);
        }
        finished
    }
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The run of a plugin that was retired before the run ended.
pub(crate) fn withdrawn() -> PluginOutcome {
    PluginOutcome { failure: Some(PluginFailure::Withdrawn), ..PluginOutcome::default() }
}

fn not_started(error: io::Error) -> PluginOutcome {
    let failure = PluginFailure::NotStarted(stockade_launch::Error::Prepare(error));
    PluginOutcome { failure: Some(failure), ..PluginOutcome::default() }
}

fn definition_of(spec: &ToolSpec) -> Option<Tool> {
    let ToolSpec { name, description, input_schema, .. } = spec;
    let json = json!({ "name": name, "description": description, "inputSchema": input_schema });
    let json = json.to_string();
    let repaired = repair::definition(Kind::Tool(Era::Legacy), &json).json?;
    Tool::new(RawValue::from_string(repaired.into()).ok()?)
}
