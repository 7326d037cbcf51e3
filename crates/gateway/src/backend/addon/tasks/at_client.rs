//! The tasks that a legacy client runs for an addon's questions. All addons share the client, so
//! each may ask only about the tasks that its own questions have started.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use stockade_json::{Object, elements};
use stockade_mcp::message::{Notification, Request};
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, task};

use super::MAX_ID_BYTES;
use crate::backend::addon::channel::Channel;
use crate::backend::addon::connection::Connection;
use crate::backend::addon::questions::{ANSWER_TIMEOUT, MAX_OPEN_QUESTIONS, PausedDeadlines};
use crate::backend::addon::state::Addon;
use crate::call::masks;
use crate::client::{Caller, Client};
use crate::clock::timeout;

/// Past this many, the oldest is forgotten.
const MAX_TASKS: usize = 1024;

/// Each task's id, with the client that has made it.
#[derive(Default)]
pub(super) struct TasksAtClients(RefCell<VecDeque<(String, Weak<Client>)>>);

impl TasksAtClients {
    fn client_of(&self, id: &str) -> Option<Rc<Client>> {
        self.0.borrow().iter().rfind(|(known, _)| known == id)?.1.upgrade()
    }

    /// Whether this task, or these parameters, have the id of one of this client's tasks.
    fn include(&self, task: &Object<'_>, client: &Rc<Client>) -> bool {
        let owner = task.string("taskId").and_then(|id| self.client_of(&id));
        owner.is_some_and(|owner| Rc::ptr_eq(&owner, client))
    }
}

/// A checked question's parameters as this caller is to get them.
pub(in crate::backend::addon) fn prepare_question(caller: &Caller, params: &str) -> String {
    let runs_tasks = caller.client.revision.get().is_some()
        && caller.profile().capabilities["tasks"].is_object();
    Object::edited(params, |params| {
        // The addon's id means nothing to the client, or else another addon's task.
        task::relate(params, None);
        if !runs_tasks {
            params.remove("task");
        }
    })
}

/// Remembers the task that a client has answered a question with, if it has.
pub(in crate::backend::addon) fn note_answer(
    channel: &Channel,
    client: &Rc<Client>,
    answer: &Reply<'_>,
) {
    let Reply::Result(result) = answer else { return };
    let Some(created) = task::created_in(result, Era::Legacy) else { return };
    let id = Object::parse(&created).unwrap_or_default().string("taskId");
    let Some(id) = id.filter(|id| id.len() <= MAX_ID_BYTES) else { return };
    let mut known = channel.tasks.at_clients.0.borrow_mut();
    if known.len() >= MAX_TASKS {
        known.pop_front();
    }
    known.push_back((id, Rc::downgrade(client)));
}

/// Answers an addon's `tasks/…` request.
pub(in crate::backend::addon) fn answer_about_task(connection: &Connection, request: &Request<'_>) {
    let channel = Rc::clone(&connection.channel);
    let (caller, params) = match addressed(connection, request) {
        Ok(addressed) => addressed,
        Err(refusal) => return channel.outbox.push_response(request.id, &refusal),
    };
    let addon = Rc::clone(&connection.addon);
    let (id, method) = (request.id.to_owned(), request.method.to_string());
    connection.questions.spawn(request.id, async move {
        let _pause = PausedDeadlines::new(&addon, &caller.client);
        let reply = match timeout(ANSWER_TIMEOUT, caller.ask(&method, &params)).await {
            Ok(Reply::Result(list)) if method == "tasks/list" => {
                own_part(&channel, &caller.client, &list)
            }
            Ok(reply) => masks::checked_answer(&addon.shared, reply),
            Err(_) => Reply::error(code::GATEWAY_FAILED, "the client did not answer"),
        };
        channel.outbox.push_response(&id, &reply);
    });
}

/// The caller to ask, and parameters that are written afresh, so that they hold only what was checked.
fn addressed(
    connection: &Connection,
    request: &Request<'_>,
) -> Result<(Rc<Caller>, String), Reply<'static>> {
    if connection.questions.running() >= MAX_OPEN_QUESTIONS {
        return Err(Reply::error(code::GATEWAY_FAILED, "stockade: too many open questions"));
    }
    let addressee = connection.addon.addressee().filter(|caller| !caller.is_stand_in);
    let given = request.params.all();
    let (caller, key) = match &*request.method {
        "tasks/get" | "tasks/result" | "tasks/cancel" => {
            let id = given.string("taskId").unwrap_or_default();
            let client = connection.channel.tasks.at_clients.client_of(&id);
            let client = client.ok_or(Reply::error(code::INVALID_PARAMS, "Task not found"))?;
            let on_open_call = addressee.filter(|caller| Rc::ptr_eq(&caller.client, &client));
            let standing = || Caller::new(&client, Rc::clone(&client.listener.outbox));
            (on_open_call.unwrap_or_else(standing), "taskId")
        }
        "tasks/list" => match addressee.filter(|caller| caller.era == Era::Legacy) {
            Some(caller) => (caller, "cursor"),
            None => return Err(Reply::result(r#"{"tasks":[]}"#)),
        },
        _ => return Err(Reply::error(code::METHOD_NOT_FOUND, "Method not found")),
    };
    let mut params = Object::default();
    if let Some(value) = given.get(key) {
        params.push(key, value);
    }
    Ok((caller, params.to_string()))
}

fn own_part(channel: &Channel, client: &Rc<Client>, list: &str) -> Reply<'static> {
    Reply::result(Object::edited(list, |list| {
        let mut tasks = elements(list.get("tasks").unwrap_or("[]")).unwrap_or_default();
        let known = &channel.tasks.at_clients;
        tasks.retain(|task| known.include(&Object::parse(task).unwrap_or_default(), client));
        let tasks = format!("[{}]", tasks.join(","));
        list.set("tasks", tasks);
    }))
}

impl Addon {
    /// Passes on a client's notification of a task's status, if the task is one of this addon's.
    pub(crate) fn pass_task_status(&self, client: &Rc<Client>, notification: &Notification<'_>) {
        if let Some(link) = self.link()
            && link.channel.tasks.at_clients.include(&notification.params.all(), client)
        {
            let max_unread = self.shared.max_message_bytes();
            link.channel.outbox.push_line_if_room(notification.text, max_unread);
        }
    }
}
