//! Decides how a call and a task meet, for each era of the client and of the addon.
//!
//! | The client | The addon | |
//! |---|---|---|
//! | Takes a task | Of its era | The client gets a task if, and when, the addon makes one |
//! | Takes a task | Of the other era | The client gets a task at once, and the call runs behind it |
//! | Takes none | Insists on one | The client waits, and gets the task's result as the call's |
//!
//! Where the client has a task, the call is redirected to a legacy stand-in, whose lines go into
//! that task. The addon's own task is followed in `backend::addon::tasks`.

mod ids;
mod table;

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::task::{self, State, Support};
use stockade_mcp::{translate, write};
use stockade_store::ToolId;

pub(crate) use self::table::TaskTable;
use super::bridge::{Exchange, to_task};
use super::route::AddonRoute;
use super::waited::Waited;
use super::{Pipeline, Target};
use crate::backend::addon::Link;
use crate::call::{Call, CallsTask, OnStart, StartedTask, TaskTerms, questions};
use crate::client::{Caller, ClientTask};
use crate::flow::{Answer, Callee};
use crate::table::Definition;

/// What a task that the gateway has made says of itself, until its addon says otherwise.
const DEFAULT_TTL_MS: u64 = 60 * 60 * 1000;
const DEFAULT_POLL_INTERVAL_MS: u64 = 500;

/// Too many tasks are open.
pub(super) struct NoRoom;

impl Pipeline {
    /// Readies a permitted call for a task. Returns the request to send, if that is another.
    pub(super) fn prepare_for_task(
        &self,
        call: &mut Call,
        route: &AddonRoute,
        link: &Link,
        request: &Request<'_>,
    ) -> Result<Option<String>, NoRoom> {
        let Some(tool) = route.tool() else { return Ok(None) };
        let requested = task::requested_by(request);
        let caller = &Rc::clone(call.caller());
        let is_declared = || task::is_declared(&caller.profile().capabilities);
        let is_offered = || task::is_offered(link.capabilities(), link.era);
        let says_it_may = tool.task_support != Support::Forbidden;
        let may_make_task = match link.era {
            Era::Legacy => says_it_may || requested.is_some(),
            Era::Modern => is_offered() || is_declared() || says_it_may && requested.is_some(),
        };
        if !may_make_task {
            return Ok(requested.map(|_| without_task(request)));
        }
        // A stand-in's call is a later round or a second try, so its client has been provided for.
        let takes_task = !caller.is_stand_in
            && (requested.is_some() || caller.era == Era::Modern && is_declared());
        if takes_task && !self.tasks.has_room_for(&caller.client) {
            return Err(NoRoom);
        }

        let progress_token = request.params.requested_progress_token().map(Into::into);
        let mut terms = TaskTerms { progress_token, ..TaskTerms::default() };
        // A client that sees the gateway's capabilities cannot tell that this addon has no tasks.
        let is_only_said = requested.is_some() && says_it_may && !is_offered();
        let rewritten = match (takes_task, link.era) {
            (true, _) if caller.era == link.era && !is_only_said => {
                terms.on_start = Some(self.hand_over_on_start(tool));
                None
            }
            (true, _) => {
                self.hand_over_now(call, tool, requested.as_deref().unwrap_or("{}"))?;
                match link.era {
                    Era::Legacy => Some(with_task(request)),
                    Era::Modern => Some(without_task(request)),
                }
            }
            (false, Era::Legacy) if tool.task_support == Support::Required => {
                Some(with_task(request))
            }
            (false, Era::Legacy) => None,
            (false, Era::Modern) => {
                terms.second_try = Some(with_tasks_declared(caller, route, request));
                if caller.era == Era::Modern && !caller.is_stand_in {
                    terms.on_start = Some(self.park_on_start(route, request));
                }
                requested.map(|_| without_task(request))
            }
        };
        call.set_task(CallsTask::Possible(terms));
        Ok(rewritten)
    }

    /// `requested` is the `task` of a legacy request, as raw JSON.
    fn hand_over_now(
        &self,
        call: &mut Call,
        tool: &Definition,
        requested: &str,
    ) -> Result<(), NoRoom> {
        let ttl_ms = Object::parse(requested).unwrap_or_default().value("ttl").as_u64();
        let state = State {
            ttl_ms: ttl_ms.or(Some(DEFAULT_TTL_MS)),
            poll_interval_ms: Some(DEFAULT_POLL_INTERVAL_MS),
            ..State::default()
        };
        let started = StartedTask { own_id: None, state, meta: None };
        hand_over(&self.tasks, call, &tool.id, started).map(drop).ok_or(NoRoom)
    }

    fn hand_over_on_start(&self, tool: &Definition) -> OnStart {
        let (table, tool) = (Rc::clone(&self.tasks), Arc::clone(&tool.id));
        Box::new(move |call, started| {
            let Some(task) = hand_over(&table, call, &tool, started) else { return false };
            let is_sole = table.extensions.shared.clients.sole().is_some();
            task.asks_at_once.set(is_sole && task.era == Era::Legacy);
            true
        })
    }

    /// A modern client that has no task can be asked only through the result of its request.
    fn park_on_start(&self, route: &AddonRoute, request: &Request<'_>) -> OnStart {
        let (extensions, parked) = (Rc::clone(&self.extensions), Rc::clone(&self.parked));
        let (addon, text) = (route.addon.name().clone(), request.text.to_owned());
        Box::new(move |call, _| {
            let Some(request) = Request::parse(&text) else { return false };
            let caller = Rc::clone(call.caller());
            let exchange = Exchange::new(&extensions, &caller, Era::Legacy);
            call.redirect(&exchange.stand_in);
            parked.start(&caller, &addon, &request, exchange);
            true
        })
    }

    /// Takes up a task that an earlier gateway gave to the sole client. The task is followed once its
    /// addon has confirmed it, and otherwise ends with the addon's error.
    pub(crate) fn resume_task(
        self: &Rc<Self>,
        caller: &Caller,
        id: &str,
    ) -> Option<Rc<ClientTask>> {
        let shared = &self.extensions.shared;
        let origin = ids::Origin::of(id)?;
        if caller.era == Era::Legacy
            || shared.clients.sole().is_none()
            || !self.tasks.has_room_for(&caller.client)
        {
            return None;
        }
        let catalog = self.extensions.catalog_for(caller.era);
        let addon = catalog.addons.iter().find(|addon| addon.name() == origin.addon)?;
        let served = addon.served()?;
        let tool = served.tools.served.iter().find(|tool| origin.is_of(&tool.id))?;

        let text = write::request_text(0, "tasks/get", json!({ "taskId": origin.own_id }));
        let request = Request::parse(&text)?;
        let task =
            ClientTask::new(id.into(), &caller.client, caller.era, &tool.id, State::default());
        let mut call = Call::new(shared, &open(&self.tasks, caller, &task), &request);
        // The arguments went with the earlier gateway.
        let (tool_id, observers) =
            (Arc::clone(&tool.id), catalog.hooks.observers(caller, tool, "{}"));
        let on_start: OnStart = Box::new(move |call, _| {
            call.track_tool(&tool_id, observers);
            true
        });
        let terms =
            TaskTerms { is_resumption: true, on_start: Some(on_start), ..TaskTerms::default() };
        call.set_task(CallsTask::Possible(terms));
        let callee = Callee::Tool(&addon.entry, tool);
        call.expect_answer(Answer::of(shared, &catalog.rules, &callee, None));
        let uri_prefix = catalog.uri_prefix(addon).filter(|_| served.has("resources"));
        let target = Target::Addon { name: addon.name().clone(), uri_prefix };
        self.attempt(call, &request, target, Waited::default());
        Some(task)
    }
}

/// Answers the call's caller with a task, and has the call end in that task. `None` if there is no room.
fn hand_over(
    table: &Rc<TaskTable>,
    call: &mut Call,
    tool: &Arc<ToolId>,
    started: StartedTask,
) -> Option<Rc<ClientTask>> {
    let caller = Rc::clone(call.caller());
    let may_resume = caller.era == Era::Modern && table.extensions.shared.clients.sole().is_some();
    let own_id = started.own_id.as_deref().filter(|_| may_resume);
    let id = ids::new(tool, own_id).filter(|_| table.has_room_for(&caller.client))?;
    let task = ClientTask::new(id, &caller.client, caller.era, tool, started.state);

    let mut result = task::creation(task.summary(), caller.era);
    if let Some(meta) = started.meta {
        result.set("_meta", meta);
        if task::related_id(&result).is_some() {
            task::relate(&mut result, Some(&task.id));
        }
    }
    caller.respond(call.id(), &Reply::result(result.to_string()));
    call.redirect(&open(table, &caller, &task));
    Some(task)
}

/// Returns the stand-in whose call is to end in this task.
fn open(table: &Rc<TaskTable>, caller: &Caller, task: &Rc<ClientTask>) -> Rc<Caller> {
    let exchange = Exchange::new(&table.extensions, caller, Era::Legacy);
    let stand_in = Rc::clone(&exchange.stand_in);
    stand_in.task.get_or_init(|| Rc::clone(task));
    table.insert(task, &stand_in);
    let (table, task) = (Rc::clone(table), Rc::clone(task));
    tokio::task::spawn_local(async move {
        to_task::relay(exchange, &task).await;
        table.trim();
    });
    stand_in
}

fn with_task(request: &Request<'_>) -> String {
    translate::with_params(request.text, |params| params.set("task", "{}"))
}

fn without_task(request: &Request<'_>) -> String {
    translate::with_params(request.text, |params| params.remove("task"))
}

fn with_tasks_declared(caller: &Caller, route: &AddonRoute, request: &Request<'_>) -> String {
    let profile = caller.profile();
    let mut capabilities =
        questions::usable_capabilities(&route.addon.entry, &profile.capabilities);
    task::declare(&mut capabilities);
    translate::request_for_modern(&without_task(request), &capabilities, profile.log_level)
}
