//! The MCP tasks that one process runs for calls.
//!
//! A call that is answered with a task goes back among the open calls, and a *follower* polls the
//! task and ends the call with its result. So a task keeps its addon running, fails when the addon
//! does, and is masked and recorded as any call is.

mod at_client;
mod follower;
mod questions;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::message::{Notification, Request, Response};
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::task::{self, State, Status};
use stockade_mcp::{translate, write};
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use self::at_client::TasksAtClients;
pub(super) use self::at_client::{answer_about_task, note_answer, prepare_question};
use self::follower::Follower;
use super::calls::Sent;
use super::channel::Channel;
use super::connection::Connection;
use super::link::Link;
use super::state::Addon;
use crate::apps;
use crate::call::questions::usable_capabilities;
use crate::call::{Call, CallsTask, StartedTask, TaskTerms};
use crate::client::Caller;
use crate::failure::AddonFailure;

/// Each costs a poll every so often.
const MAX_TASKS_OF_A_PROCESS: usize = 1024;
/// A task's status message and its unknown members are dropped if they are longer together.
const MAX_DETAILS_BYTES: usize = 64 * 1024;
const MAX_ID_BYTES: usize = 8 * 1024;

#[derive(Default)]
pub(super) struct AddonTasks {
    /// By the id that the addon knew the call by.
    followed: RefCell<BTreeMap<u64, Rc<AddonTask>>>,
    at_clients: TasksAtClients,
}

struct AddonTask {
    /// The addon's own id, which no client is given.
    id: String,
    era: Era,
    caller: Rc<Caller>,
    /// What a modern request about the task states of the client.
    capabilities: Value,
    poll_wanted: Notify,
}

/// Ends the following of one task when it is dropped.
struct Following {
    channel: Rc<Channel>,
    call_id: u64,
    follower: AbortHandle,
}

impl Drop for Following {
    fn drop(&mut self) {
        self.follower.abort();
        self.channel.tasks.followed.borrow_mut().remove(&self.call_id);
    }
}

impl AddonTasks {
    pub(super) fn is_empty(&self) -> bool {
        self.followed.borrow().is_empty()
    }

    pub(super) fn has_task_of(&self, call_id: u64) -> bool {
        self.followed.borrow().contains_key(&call_id)
    }

    fn by_own_id(&self, id: &str) -> Option<Rc<AddonTask>> {
        self.followed.borrow().values().rev().find(|task| task.id == id).cloned()
    }
}

impl AddonTask {
    /// Sends a request about the task, and returns the request's id.
    fn send(&self, channel: &Channel, method: &str, mut params: Object<'_>) -> u64 {
        params.set("taskId", json!(self.id));
        let id = channel.pending.next_id();
        let mut request = write::request_text(id, method, params);
        if self.era == Era::Modern {
            request = translate::request_for_modern(&request, &self.capabilities, None);
        }
        channel.outbox.push_line(&request);
        id
    }
}

/// Looks at the answer to a call. Returns the call if the answer ends it.
pub(super) fn take_over(
    connection: &Connection,
    link: &Link,
    id: u64,
    mut call: Call,
    response: &Response<'_>,
) -> Option<Call> {
    let Some(mut terms) = call.take_task_terms() else { return Some(call) };
    match &response.reply {
        Reply::Error(error) => {
            let second_try = terms.second_try.take().filter(|_| task::is_undeclared_error(error));
            let served = connection.addon.served();
            let tool = call.tool().zip(served.as_ref());
            let tool = tool.and_then(|(tool, served)| served.tools.by_own_name(tool.name()));
            let (Some(request), Some(tool)) =
                (second_try.as_deref().and_then(Request::parse), tool)
            else {
                return Some(call);
            };
            call.set_task(CallsTask::Possible(terms));
            connection.addon.send(link, call, &request, Some(&tool.own_name_json));
        }
        Reply::Result(result) if terms.is_resumption => {
            follow(connection, link.era, id, call, terms, result, result);
        }
        Reply::Result(result) => {
            let Some(task) = task::created_in(result, link.era) else { return Some(call) };
            follow(connection, link.era, id, call, terms, result, &task);
        }
    }
    None
}

/// `result` is the addon's answer, and `created` the task in it. Neither is masked.
fn follow(
    connection: &Connection,
    era: Era,
    call_id: u64,
    mut call: Call,
    terms: TaskTerms,
    result: &str,
    created: &str,
) {
    let (addon, channel) = (&connection.addon, &connection.channel);
    let own_id = Object::parse(created).unwrap_or_default().string("taskId");
    let (Some(own_id), Some(connection)) =
        (own_id.filter(|id| id.len() <= MAX_ID_BYTES), connection.this.upgrade())
    else {
        return addon.fail(vec![call], &AddonFailure::TaskWithoutId.into());
    };

    call.note_answer(connection.redactor());
    let state = read_state(&connection, era, created);
    let masked = masked_and_confined(&connection, result);
    let started = StartedTask {
        own_id: Some(own_id.clone()).filter(|id| masked.contains(id)),
        state: state.clone(),
        meta: Object::parse(&masked).unwrap_or_default().get("_meta").map(str::to_owned),
    };
    let has_room = channel.tasks.followed.borrow().len() < MAX_TASKS_OF_A_PROCESS
        && terms.on_start.is_none_or(|on_start| on_start(&mut call, started));

    let caller = Rc::clone(call.caller());
    let mut capabilities = usable_capabilities(&addon.entry, &caller.profile().capabilities);
    task::declare(&mut capabilities);
    let task =
        Rc::new(AddonTask { id: own_id, era, caller, capabilities, poll_wanted: Notify::new() });
    if !has_room {
        task.send(channel, "tasks/cancel", Object::default());
        return addon.fail(vec![call], &AddonFailure::TooManyTasks.into());
    }
    if let Some(clients_task) = task.caller.task.get() {
        clients_task.is_followed.set(true);
    }

    channel.tasks.followed.borrow_mut().insert(call_id, Rc::clone(&task));
    let follower = tokio::task::spawn_local(Follower::new(connection, call_id, task).run(state));
    let following =
        Following { channel: Rc::clone(channel), call_id, follower: follower.abort_handle() };
    call.set_task(CallsTask::Followed { _follower: Box::new(following) });
    let deadline = Instant::now() + addon.timeouts().call;
    let sent = Sent { call, deadline, progress_token: terms.progress_token };
    addon.calls.borrow_mut().insert(call_id, sent);
}

/// The masked state of a task that is given as raw JSON.
fn read_state(connection: &Connection, era: Era, task: &str) -> State {
    let mut state = State::read(&Object::parse(task).unwrap_or_default(), era);
    let details = state.details.to_string();
    state.details = Object::default();
    if details.len() <= MAX_DETAILS_BYTES {
        let masked = masked_and_confined(connection, &details);
        for (key, value) in Object::parse(&masked).unwrap_or_default().members() {
            state.details.push(key, value);
        }
    }
    state
}

/// What an addon says of a task reaches the client outside any answer, and needs the same care.
fn masked_and_confined(connection: &Connection, json: &str) -> String {
    let addon = &connection.addon;
    let masked = connection.masked(json);
    apps::confined(&addon.shared, &addon.entry, &masked).unwrap_or_else(|| masked.into_owned())
}

/// Fails the tasks of a remote addon whose server has lost their session.
pub(super) fn fail_lost(addon: &Addon) {
    let Some(link) = addon.link() else { return };
    let call_ids = Vec::from_iter(link.channel.tasks.followed.borrow().keys().copied());
    let calls = call_ids.into_iter().filter_map(|id| addon.take_answered(id)).collect();
    addon.fail(calls, &AddonFailure::TaskLost.into());
}

/// Cancels the task of the call with this id. Returns false if the call has none.
pub(super) fn cancel(channel: &Channel, call_id: u64) -> bool {
    let Some(task) = channel.tasks.followed.borrow().get(&call_id).cloned() else { return false };
    task.send(channel, "tasks/cancel", Object::default());
    true
}

/// Cancels a task that answers a call which has ended meanwhile, so that nobody could fetch it.
pub(super) fn cancel_orphan(connection: &Connection, response: &Response<'_>) {
    let (Some(link), Reply::Result(result)) = (connection.addon.link(), &response.reply) else {
        return;
    };
    let Some(created) = task::created_in(result, link.era) else { return };
    let params = json!({ "taskId": Object::parse(&created).unwrap_or_default().value("taskId") });
    let mut request = write::request_text(link.channel.pending.next_id(), "tasks/cancel", params);
    if link.era == Era::Modern {
        let mut capabilities = json!({});
        task::declare(&mut capabilities);
        request = translate::request_for_modern(&request, &capabilities, None);
    }
    link.channel.outbox.push_line(&request);
}

/// Takes an addon's notification of a task's status.
pub(super) fn note_status(connection: &Connection, notification: &Notification<'_>) {
    let id = notification.params.all().string("taskId").unwrap_or_default();
    let Some(task) = connection.channel.tasks.by_own_id(&id) else { return };
    let state = read_state(connection, task.era, notification.params.json);
    if state.status != Status::Working {
        task.poll_wanted.notify_one();
    }
    if let Some(clients_task) = task.caller.task.get() {
        clients_task.report(state);
    }
}

/// The caller of the task that a legacy message's parameters say that they belong to.
pub(super) fn caller_of_related(connection: &Connection, params: &str) -> Option<Rc<Caller>> {
    let id = task::related_id(&Object::parse(params).ok()?)?;
    Some(Rc::clone(&connection.channel.tasks.by_own_id(&id)?.caller))
}

/// A masked notification that names a task, with the client's id for the task in place of the
/// addon's. `None` if it names none.
pub(super) fn relabelled(connection: &Connection, notification: &str) -> Option<String> {
    if connection.channel.tasks.is_empty() || !notification.contains("related-task") {
        return None;
    }
    Some(translate::with_params(notification, |params| {
        let caller = caller_of_related(connection, &params.to_string());
        let clients_task = caller.as_ref().and_then(|caller| caller.task.get());
        task::relate(params, clients_task.map(|task| task.id.as_str()));
    }))
}
