//! An MCP task as its client sees it: an id of the gateway's, a state, questions and an end.
//!
//! All that gets here has been masked and checked. The call itself stays open on its addon, for a
//! stand-in, and so is recorded once, when it ends.

mod questions;

use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::Object;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::task::{State, Status};
use stockade_mcp::tool::is_error_result;
use stockade_store::ToolId;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use self::questions::{Question, Waiter};
use super::listener::Listener;
use super::state::Client;

/// How long a client's poll waits for the addon's word, before it gets the last one.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_FAILURE_MESSAGE_LENGTH: usize = 1000;

pub(crate) struct ClientTask {
    pub(crate) id: String,
    pub(crate) client: Rc<Client>,
    pub(crate) era: Era,
    pub(crate) tool: Arc<ToolId>,
    /// Whether a question is sent although the client is not waiting for the result.
    pub(crate) asks_at_once: Cell<bool>,
    /// Set once the addon runs a task for the call. Until then there is nothing to poll.
    pub(crate) is_followed: Cell<bool>,
    /// Asks whoever follows the addon's task to look at it now.
    pub(crate) poll_wanted: Notify,

    /// As the addon last reported it.
    state: RefCell<State>,
    end: RefCell<Option<End>>,
    questions: RefCell<Vec<Question>>,
    /// The open `tasks/result` requests.
    waiters: RefCell<Vec<Weak<Waiter>>>,
    listeners: RefCell<Vec<Weak<Listener>>>,
    /// The status, the raw status message and the questions' ids that the listeners last heard of.
    announced: RefCell<(Status, Option<String>, Vec<u64>)>,
    changed: Notify,
}

pub(crate) struct End {
    pub(crate) status: Status,
    pub(crate) reply: Reply<'static>,
    pub(crate) at: Instant,
}

impl ClientTask {
    pub(crate) fn new(
        id: String,
        client: &Rc<Client>,
        era: Era,
        tool: &Arc<ToolId>,
        mut state: State,
    ) -> Rc<Self> {
        state.details.set_if_absent("createdAt", now());
        state.details.set_if_absent("lastUpdatedAt", now());
        let message = state.details.get("statusMessage").map(str::to_owned);
        // A legacy client hears of its tasks without asking.
        let listener = (era == Era::Legacy).then(|| Rc::downgrade(&client.listener));
        Rc::new(Self {
            id,
            client: Rc::clone(client),
            era,
            tool: Arc::clone(tool),
            asks_at_once: Cell::new(false),
            is_followed: Cell::new(false),
            poll_wanted: Notify::new(),
            state: RefCell::new(state),
            end: RefCell::default(),
            questions: RefCell::default(),
            waiters: RefCell::default(),
            listeners: RefCell::new(Vec::from_iter(listener)),
            announced: RefCell::new((Status::Working, message, Vec::new())),
            changed: Notify::new(),
        })
    }

    pub(crate) fn end(&self) -> Option<Ref<'_, End>> {
        Ref::filter_map(self.end.borrow(), Option::as_ref).ok()
    }

    pub(crate) fn ttl(&self) -> Option<Duration> {
        self.state.borrow().ttl_ms.map(Duration::from_millis)
    }

    /// A task that its addon has ended counts as working until its result is here.
    fn status(&self) -> Status {
        if let Some(end) = self.end() {
            return end.status;
        }
        // A legacy addon may keep its questions until the result is asked for.
        let addon_has_questions =
            self.era == Era::Legacy && self.state.borrow().status == Status::InputRequired;
        if addon_has_questions || !self.open_questions().is_empty() {
            return Status::InputRequired;
        }
        Status::Working
    }

    /// The task without its questions and its result.
    pub(crate) fn summary(&self) -> Object<'static> {
        State { status: self.status(), ..self.state.borrow().clone() }.write(&self.id, self.era)
    }

    /// The task as `tasks/get` has it.
    pub(crate) fn in_full(&self) -> Object<'static> {
        let mut task = self.summary();
        if self.era == Era::Legacy {
            return task;
        }
        match self.end().as_deref() {
            Some(End { status: Status::Cancelled, .. }) => {}
            Some(End { reply: Reply::Error(error), .. }) => task.push("error", error),
            Some(End { reply: Reply::Result(result), .. }) => {
                let complete =
                    |result: &mut Object<'_>| result.set("resultType", json!("complete"));
                task.push("result", Object::edited(result, complete));
            }
            None if self.status() == Status::InputRequired => {
                task.push("inputRequests", self.input_requests());
            }
            None => {}
        }
        task
    }

    /// Takes what the addon says of its task.
    pub(crate) fn report(&self, mut state: State) {
        if self.end().is_some() {
            return;
        }
        if let Some(created) = self.state.borrow().details.get("createdAt") {
            state.details.set("createdAt", created);
        }
        state.details.set_if_absent("lastUpdatedAt", now());
        // The client hears of an end only together with the result.
        let is_final = state.status.is_final();
        self.state.replace(state);
        if !is_final {
            self.note_change();
        }
    }

    /// Ends the task with its call's reply, unless it has ended already.
    pub(crate) fn finish(&self, reply: Reply<'static>) {
        if self.end().is_some() {
            return;
        }
        let reported = self.state.borrow().status;
        let status = match &reply {
            _ if reported == Status::Cancelled => Status::Cancelled,
            Reply::Error(_) => Status::Failed,
            // The modern era keeps `failed` for errors of the protocol.
            Reply::Result(_) if self.era == Era::Modern => Status::Completed,
            Reply::Result(_) if reported.is_final() => reported,
            Reply::Result(result) if is_error_result(result) => Status::Failed,
            Reply::Result(_) => Status::Completed,
        };
        if status == reported {
            self.end.replace(Some(End { status, reply, at: Instant::now() }));
            return self.note_change();
        }
        self.end_as(status, reply);
    }

    /// Ends the task in a way that its addon has not reported. This replaces an earlier end.
    pub(crate) fn end_as(&self, status: Status, reply: Reply<'static>) {
        let mut state = self.state.borrow_mut();
        state.details.set("lastUpdatedAt", now());
        // Many clients show this of a failed task, and do not fetch the result.
        if status != Status::Completed {
            state.details.set("statusMessage", json!(failure_message(&reply)));
        }
        drop(state);
        self.end.replace(Some(End { status, reply, at: Instant::now() }));
        self.note_change();
    }

    /// Has the addon asked about an open task, and waits a little for what it says.
    pub(crate) async fn refresh(&self) {
        if self.is_followed.get() && self.end().is_none() {
            self.poll_wanted.notify_one();
            let _ = timeout(REFRESH_TIMEOUT, self.changed.notified()).await;
        }
    }

    pub(crate) async fn next_change(&self) {
        self.changed.notified().await;
    }

    /// The listener is told of changes for as long as it exists.
    pub(crate) fn add_listener(&self, listener: &Rc<Listener>) {
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Rc::downgrade(listener));
        // The task may have changed since the listener's client last looked.
        listener.notify("notifications/tasks", self.in_full());
    }

    pub(crate) fn note_change(&self) {
        self.changed.notify_waiters();
        let message = self.state.borrow().details.get("statusMessage").map(str::to_owned);
        let current = (self.status(), message, self.open_questions());
        if self.announced.replace(current.clone()) == current {
            return;
        }
        let method = match self.era {
            Era::Legacy => "notifications/tasks/status",
            Era::Modern => "notifications/tasks",
        };
        for listener in self.listeners.borrow().iter().filter_map(Weak::upgrade) {
            listener.notify(method, self.in_full());
        }
    }
}

fn now() -> serde_json::Value {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string().into()
}

fn failure_message(reply: &Reply<'_>) -> String {
    let reply = Object::parse(reply.json()).unwrap_or_default();
    let content = reply.value("content");
    let message = reply.string("message").or(content[0]["text"].as_str().map(str::to_owned));
    text::shorten(&message.unwrap_or_default(), MAX_FAILURE_MESSAGE_LENGTH).into_owned()
}
