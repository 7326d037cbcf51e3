//! One addon: its tools, the calls waiting on it, and when its process should run.

mod inbound;
mod log;
mod process;
mod session;
mod tools;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use stockade_launch::{Home, Host};
use stockade_mcp::message::Params;
use stockade_mcp::write;
use stockade_policy::config::Deadlines;
use stockade_policy::server::Server;
use stockade_store::Rules;
use tokio::sync::Notify;
use tokio::time::Instant;

pub(crate) use self::tools::{Listing, ToolTable};
use crate::client::{Client, Open};
use crate::outbox::Outbox;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A call waits out a back-off up to this long, and is refused during a longer one.
const PATIENCE: Duration = Duration::from_secs(2);

/// What all of a gateway's addons share.
pub(crate) struct Shared {
    pub(crate) host: Arc<Host>,
    pub(crate) rules: RefCell<Arc<Rules>>,
    pub(crate) home: Home,
    /// Whether tool records and logs are kept.
    pub(crate) keeps_records: bool,
    pub(crate) prefixes_names: bool,
    pub(crate) warn: fn(&str),
    /// Signalled when the list of tools may have changed.
    pub(crate) tools_changed: Notify,
}

impl Shared {
    pub(crate) fn message_limit(&self) -> usize {
        let limit = self.rules.borrow().config.gateway.max_message_size.0;
        usize::try_from(limit).unwrap_or(usize::MAX)
    }
}

pub(crate) struct Addon {
    pub(crate) server: Arc<Server>,
    pub(crate) deadlines: Deadlines,
    shared: Rc<Shared>,
    listing: RefCell<Listing>,
    /// By the id that the addon sees. It is never reused, so no answer can reach another caller.
    calls: RefCell<BTreeMap<u64, Call>>,
    last_id: Cell<u64>,
    last_used: Cell<Instant>,
    /// The way to the process, once it has finished its handshake.
    ready: RefCell<Option<Rc<Outbox>>>,
    /// Messages that wait for that.
    held: RefCell<Vec<u8>>,
    is_running: Cell<bool>,
    crashes: RefCell<Option<Crashes>>,
    stop: Cell<Option<Stop>>,
    stop_asked: Notify,
    /// Signalled when the listing is settled, and when the process is gone.
    progressed: Notify,
}

struct Call {
    caller: Open,
    /// The caller's own id and progress token, as raw JSON.
    id: Box<str>,
    progress_token: Option<Box<str>>,
    deadline: Instant,
}

struct Crashes {
    in_a_row: u32,
    retry_at: Instant,
    cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It may finish what it is saving.
    Gently,
    /// It is no longer approved.
    AtOnce,
}

impl Addon {
    pub(crate) fn new(shared: &Rc<Shared>, server: Server, deadlines: Deadlines) -> Rc<Self> {
        Rc::new(Self {
            server: Arc::new(server),
            deadlines,
            shared: Rc::clone(shared),
            listing: RefCell::new(Listing::NotRead),
            calls: RefCell::default(),
            last_id: Cell::new(0),
            last_used: Cell::new(Instant::now()),
            ready: RefCell::default(),
            held: RefCell::default(),
            is_running: Cell::new(false),
            crashes: RefCell::default(),
            stop: Cell::new(None),
            stop_asked: Notify::new(),
            progressed: Notify::new(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.server.name
    }

    /// Forwards a `tools/call`. `id` and `params` are slices of `text`, and `tool` is the raw
    /// name that the addon knows.
    pub(crate) fn call(
        self: &Rc<Self>,
        client: &Rc<Client>,
        (text, id, params): (&str, &str, &Params<'_>),
        tool: &str,
    ) {
        if let Some(why) = self.refusal() {
            return client.outbox.push(|out| write::tool_error(out, id, &self.failure(&why)));
        }
        let (own_id, now) = (self.next_id(), Instant::now());
        let own_id_text = own_id.to_string();
        let token = params.meta.as_ref().and_then(|meta| meta.progress_token).map(RawValue::get);
        let mut replacements = Vec::with_capacity(3);
        replacements.push((id, own_id_text.as_str()));
        replacements.extend(params.name.map(|name| (name.get(), tool)));
        replacements.extend(token.map(|token| (token, own_id_text.as_str())));
        self.send(|out| write::spliced(out, text, &mut replacements));

        let call = Call {
            caller: Open::new(client),
            id: id.into(),
            progress_token: token.map(Into::into),
            deadline: now + self.deadlines.call,
        };
        self.calls.borrow_mut().insert(own_id, call);
        self.last_used.set(now);
        self.ensure_running();
    }

    pub(crate) fn cancel(&self, client: &Rc<Client>, id: &str) {
        let is_it = |call: &Call| Rc::ptr_eq(&call.caller.0, client) && *call.id == *id;
        self.abandon_calls(is_it, "cancelled by the client");
    }

    /// Stops the addon for good, and fails its open calls.
    pub(crate) fn retire(&self, how: Stop, why: &str) {
        self.stop.set(Some(how));
        self.stop_asked.notify_one();
        self.fail(self.take_calls(), why);
    }

    pub(crate) async fn stopped(&self) {
        while self.is_running.get() {
            self.progressed.notified().await;
        }
    }

    fn refusal(&self) -> Option<String> {
        let unread = match &*self.ready.borrow() {
            Some(outbox) => outbox.len(),
            None => self.held.borrow().len(),
        };
        if unread > self.shared.message_limit() {
            return Some("is not reading the calls that it already has".to_owned());
        }
        let crashes = self.crashes.borrow();
        let Crashes { retry_at, cause, .. } = crashes.as_ref()?;
        let wait = retry_at.saturating_duration_since(Instant::now());
        let seconds = wait.as_secs() + 1;
        (wait > PATIENCE)
            .then(|| format!("keeps failing, and is retried in {seconds} s. It {cause}"))
    }

    fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    fn send(&self, write: impl FnOnce(&mut Vec<u8>)) {
        match &*self.ready.borrow() {
            Some(outbox) => outbox.push(write),
            None => write(&mut self.held.borrow_mut()),
        }
    }

    /// Forgets the calls that match, tells the addon, and returns them.
    fn abandon_calls(&self, matches: impl Fn(&Call) -> bool, reason: &str) -> Vec<Call> {
        let mut calls = self.calls.borrow_mut();
        let abandoned = calls.extract_if(.., |_, call| matches(call)).map(|(id, call)| {
            let params = json!({ "requestId": id, "reason": reason });
            self.send(|out| write::notification(out, "notifications/cancelled", Some(&params)));
            call
        });
        abandoned.collect()
    }

    /// Calls that come after this belong to the next process.
    fn take_calls(&self) -> Vec<Call> {
        self.ready.take();
        self.held.take();
        self.calls.take().into_values().collect()
    }

    fn fail(&self, calls: impl IntoIterator<Item = Call>, why: &str) {
        for Call { caller, id, .. } in calls {
            caller.0.outbox.push(|out| write::tool_error(out, &id, &self.failure(why)));
        }
    }

    /// `why` continues a sentence that starts with the addon's name.
    pub(crate) fn failure(&self, why: &str) -> String {
        format!("stockade: addon `{}` {why}", self.name())
    }

    fn ensure_running(self: &Rc<Self>) {
        if self.stop.get().is_none() && !self.is_running.replace(true) {
            tokio::task::spawn_local(Rc::clone(self).run_while_wanted());
        }
    }

    /// One process at a time, since two would share one `{data}`.
    async fn run_while_wanted(self: Rc<Self>) {
        while self.stop.get().is_none() && self.is_wanted() {
            let retry_at = self.crashes.borrow().as_ref().map(|crashes| crashes.retry_at);
            if let Some(retry_at) = retry_at {
                tokio::select! {
                    () = tokio::time::sleep_until(retry_at) => {}
                    () = self.stop_asked.notified() => break,
                }
            }
            session::run(&self).await;
        }
        self.is_running.set(false);
        self.progressed.notify_waiters();
    }

    fn is_wanted(&self) -> bool {
        !self.calls.borrow().is_empty() || matches!(*self.listing.borrow(), Listing::Wanted)
    }

    fn note_crash(&self, cause: &str) {
        let in_a_row = self.crashes.take().map_or(0, |crashes| crashes.in_a_row) + 1;
        let backoff = (FIRST_BACKOFF * 2u32.pow((in_a_row - 1).min(16))).min(LONGEST_BACKOFF);
        let retry_at = Instant::now() + backoff;
        self.crashes.replace(Some(Crashes { in_a_row, retry_at, cause: cause.to_owned() }));
        self.give_up_listing(cause);
    }
}
