//! The sender of a request: its client, its era, and the outbox that its answer goes to.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::rc::Rc;

use serde_json::json;
use stockade_mcp::message::Wrapping;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, translate, write};
use stockade_store::audit::Identity;
use tokio::sync::Notify;

use super::client_task::ClientTask;
use super::profile::Profile;
use super::state::Client;
use super::tasks::Tasks;
use crate::wire::Outbox;

pub(crate) struct Caller {
    pub(crate) client: Rc<Client>,
    pub(crate) era: Era,
    pub(crate) outbox: Rc<Outbox>,
    /// Whether the gateway makes the request on the client's behalf, and reads the outbox itself.
    pub(crate) is_stand_in: bool,
    /// The client's tasks. A stand-in has tasks of its own, since its ids are not the client's.
    pub(crate) tasks: Rc<Tasks>,
    /// Of a stand-in: the MCP task that the client holds for its call.
    pub(crate) task: OnceCell<Rc<ClientTask>>,
    /// What a modern request said about its client.
    profile: Option<Rc<Profile>>,
    /// The requests whose answers are still to come to `outbox`.
    open: Rc<OpenRequests>,
    /// Signalled when nobody reads a stand-in's outbox any more.
    pub(crate) dismissed: Notify,
}

#[derive(Default)]
struct OpenRequests {
    count: Cell<usize>,
    all_answered: Notify,
}

impl Caller {
    /// A connection of this client. It speaks the legacy era, unless a request says otherwise.
    pub(crate) fn new(client: &Rc<Client>, outbox: Rc<Outbox>) -> Rc<Self> {
        Rc::new(Self {
            client: Rc::clone(client),
            era: Era::Legacy,
            outbox,
            is_stand_in: false,
            tasks: Rc::clone(&client.tasks),
            task: OnceCell::new(),
            profile: None,
            open: Rc::default(),
            dismissed: Notify::new(),
        })
    }

    /// The sender of one modern request on this connection.
    pub(crate) fn modern(&self, profile: Profile) -> Rc<Self> {
        Rc::new(Self {
            client: Rc::clone(&self.client),
            era: Era::Modern,
            outbox: Rc::clone(&self.outbox),
            is_stand_in: false,
            tasks: Rc::clone(&self.tasks),
            task: OnceCell::new(),
            profile: Some(profile.into()),
            open: Rc::clone(&self.open),
            dismissed: Notify::new(),
        })
    }

    /// A caller that acts for the same client in the given era.
    pub(crate) fn stand_in(&self, era: Era) -> Rc<Self> {
        Rc::new(Self {
            client: Rc::clone(&self.client),
            era,
            outbox: Rc::default(),
            is_stand_in: true,
            tasks: Rc::default(),
            task: self.task.clone(),
            profile: self.profile.clone(),
            open: Rc::default(),
            dismissed: Notify::new(),
        })
    }

    pub(crate) fn profile(&self) -> Rc<Profile> {
        match &self.profile {
            Some(of_request) => Rc::clone(of_request),
            None => Rc::clone(&self.client.profile.borrow()),
        }
    }

    /// The era that the client itself speaks, which a stand-in's is not.
    pub(crate) fn clients_era(&self) -> Era {
        if self.profile.is_some() { Era::Modern } else { Era::Legacy }
    }

    /// Who made the request, as the audit log has it.
    pub(crate) fn identity(&self) -> Identity {
        self.client.session.identity(self.profile().name.as_deref(), &self.client.workspace)
    }

    /// Sends a reply that is in the legacy era's form, in the caller's own era.
    pub(crate) fn respond(&self, id: &str, reply: &Reply<'_>) {
        match self.era {
            Era::Legacy => self.relay(id, reply, None),
            Era::Modern => self.relay(id, &translate::reply_for_modern(reply), None),
        }
    }

    /// Sends a reply that is in the caller's era already, inside `wrapping` if there is one.
    pub(crate) fn relay(&self, id: &str, reply: &Reply<'_>, wrapping: Option<Wrapping<'_>>) {
        let converted = self.for_older_revision(reply);
        let reply = converted.as_ref().unwrap_or(reply);
        match wrapping {
            Some(wrapping) => self.outbox.push(|out| wrapping.write(out, id, reply.json())),
            None => self.outbox.push_response(id, reply),
        }
    }

    /// `None` unless the reply has content that the client's revision lacks.
    fn for_older_revision(&self, reply: &Reply<'_>) -> Option<Reply<'static>> {
        let Reply::Result(result) = reply else { return None };
        if self.era == Era::Modern || self.is_stand_in {
            return None;
        }
        translate::result_for_revision(result, self.client.revision.get()?).map(Reply::result)
    }

    pub(crate) fn send_result(&self, id: &str, result: &str) {
        self.respond(id, &Reply::result(result));
    }

    pub(crate) fn send_error(&self, id: &str, code: i32, message: impl Display) {
        self.respond(id, &Reply::error(code, message));
    }

    pub(crate) fn send_method_not_found(&self, id: &str) {
        self.send_error(id, code::METHOD_NOT_FOUND, "Method not found");
    }

    /// Puts an addon's question to a legacy client. Dropping the future withdraws the question.
    pub(crate) async fn ask(&self, method: &str, params: &str) -> Reply<'static> {
        if !self.profile().can_answer(method, params) {
            let message = format!("the client does not offer {method}");
            return Reply::error(code::METHOD_NOT_FOUND, message);
        }
        let id = self.client.questions.next_id();
        let reply = self.client.questions.expect(id);
        let _withdrawal = WithdrawOnDrop { caller: self, id };
        self.outbox.push_line(&write::request_text(id, method, params));
        reply.await.unwrap_or_else(|_| Reply::error(code::GATEWAY_FAILED, "the client has gone"))
    }

    /// Has a task carry on with the request that has this id. The caller can cancel the task.
    pub(crate) fn continue_in_task(
        self: &Rc<Self>,
        id: &str,
        work: impl AsyncFnOnce(&Rc<Self>) + 'static,
    ) {
        let open = OpenRequest::new(self);
        self.tasks.spawn(id, async move { work(open.caller()).await });
    }

    /// Has a task work out the reply to the request with this id, and sends the reply.
    pub(crate) fn answer_later(
        self: &Rc<Self>,
        id: &str,
        work: impl AsyncFnOnce(&Rc<Self>) -> Reply<'static> + 'static,
    ) {
        let own_id = id.to_owned();
        self.continue_in_task(id, async move |caller| caller.respond(&own_id, &work(caller).await));
    }

    /// Takes the next lines from an outbox that no writer drains. `None` once no more can come.
    pub(crate) async fn next_lines(&self) -> Option<Vec<u8>> {
        tokio::select! {
            biased;
            () = self.outbox.filled() => {}
            () = self.all_answered() => {}
        }
        let lines = self.outbox.take();
        if lines.is_empty() { None } else { Some(lines) }
    }

    pub(crate) fn has_open_requests(&self) -> bool {
        self.open.count.get() > 0
    }

    /// Waits until every request on this connection has been answered or cancelled.
    pub(crate) async fn all_answered(&self) {
        while self.has_open_requests() {
            self.open.all_answered.notified().await;
        }
    }
}

/// Tells the client that a question is withdrawn, unless the client has answered it.
struct WithdrawOnDrop<'a> {
    caller: &'a Caller,
    id: u64,
}

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        if self.caller.client.questions.forget(self.id) {
            let params = json!({ "requestId": self.id });
            let cancellation = write::notification_text("notifications/cancelled", params);
            self.caller.outbox.push_line(&cancellation);
        }
    }
}

/// Counts one request of a caller as unanswered, until this is dropped.
pub(crate) struct OpenRequest(Rc<Caller>);

impl OpenRequest {
    pub(crate) fn new(caller: &Rc<Caller>) -> Self {
        caller.open.count.update(|count| count + 1);
        Self(Rc::clone(caller))
    }

    pub(crate) fn caller(&self) -> &Rc<Caller> {
        &self.0
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let open = &self.0.open;
        open.count.update(|count| count - 1);
        if open.count.get() == 0 {
            open.all_answered.notify_waiters();
        }
    }
}
