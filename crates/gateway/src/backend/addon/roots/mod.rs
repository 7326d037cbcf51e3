//! Sees that a process has its client's roots before a call.
//!
//! Run directly, a server has had its roots for seconds when the first call comes. One that was
//! started for that call has not, so the call is held until the server has taken them in.

mod changes;
mod grants;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_store::Habit;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::channel::Channel;
use super::link::Link;
use super::state::Addon;
use crate::call::Call;
use crate::client::ClientId;
use crate::clock::timeout;

pub(super) const METHOD: &str = "roots/list";
/// How long after it has listed its tools a new process may still ask before its first call.
const FIRST_QUESTION_WAIT: Duration = Duration::from_millis(500);
/// Calls are not held for longer than this for a client that does not give its roots.
const ANSWER_WAIT: Duration = Duration::from_secs(3);
/// Nothing says when a server has taken its roots in, and it may look at each on the disk first.
const SETTLING_TIME: Duration = Duration::from_millis(100);
/// How long a server gets to answer a ping, or to ask for roots that have changed.
const REACTION_WAIT: Duration = Duration::from_secs(1);

/// What one process has been told of its client's roots.
#[derive(Default)]
pub(super) struct Roots {
    /// How many [`Hold`]s there are.
    holds: Cell<u32>,
    /// Signalled each time that the process asks.
    process_asked: Notify,
    /// Whether the process has asked since it started, or was last told of a change.
    has_asked: Cell<bool>,
    /// Whether the process has asked outside a call, and so uses one answer for many calls.
    are_kept: Cell<bool>,
    /// The list in the last answer. Null until there is one.
    given: RefCell<Value>,
    /// When a client was last asked. `None` until the process has asked.
    asked_at: Cell<Option<Instant>>,
    /// The legacy session that was last asked.
    session: Cell<Option<ClientId>>,
    /// Whether a modern client is to be asked again before its next call.
    is_outdated: Cell<bool>,
    /// An answer that a client has given to the gateway, until the process asks for it.
    new_answer: RefCell<Option<Reply<'static>>>,
    /// The roots that have been compared with the addon's grants.
    checked: RefCell<BTreeSet<PathBuf>>,
}

impl Roots {
    pub(super) fn hold_calls(&self) -> bool {
        self.holds.get() > 0
    }

    pub(super) fn were_given(&self) -> bool {
        !self.given.borrow().is_null()
    }

    pub(super) fn take_new_answer(&self) -> Option<Reply<'static>> {
        self.new_answer.take()
    }
}

/// Keeps new calls from a process, until this is dropped.
pub(super) struct Hold {
    addon: Rc<Addon>,
    channel: Rc<Channel>,
}

impl Hold {
    /// `None` while the process has a call, since the question is then likely to be that call's.
    fn unless_busy(addon: &Rc<Addon>, channel: &Rc<Channel>) -> Option<Self> {
        if addon.calls.borrow().has_sent() {
            return None;
        }
        channel.roots.holds.update(|holds| holds + 1);
        Some(Self { addon: Rc::clone(addon), channel: Rc::clone(channel) })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.channel.roots.holds.update(|holds| holds - 1);
        self.addon.changed.notify_waiters();
    }
}

/// Gives a new process a moment to ask, if a call waits whose client has roots. An addon that lets
/// the moment pass is not waited for again, until it does ask.
pub(super) async fn wait_for_first_question(addon: &Addon, link: &Link) {
    let roots = &link.channel.roots;
    let store = &addon.shared.user.store;
    let has_roots = |call: &Call| call.caller().profile().can_answer(METHOD, "{}");
    let may_ask = link.era == Era::Legacy
        && roots.asked_at.get().is_none()
        && !addon.shared.is_trial()
        && addon.calls.borrow().held().any(has_roots)
        && !store.has_habit(addon.name(), Habit::IgnoresRoots);
    if may_ask && timeout(FIRST_QUESTION_WAIT, roots.process_asked.notified()).await.is_err() {
        store.note_habit(addon.name(), Habit::IgnoresRoots, true);
    }
}

/// Notes that a process has asked for its roots. Only its first question, and the first after a
/// change, holds calls back. Otherwise a server that keeps asking would never get a call.
pub(super) fn note_question(addon: &Rc<Addon>, channel: &Rc<Channel>) -> Option<Hold> {
    let roots = &channel.roots;
    if roots.asked_at.get().is_none() {
        roots.asked_at.set(Some(Instant::now()));
        if !addon.shared.is_trial() {
            addon.shared.user.store.note_habit(addon.name(), Habit::IgnoresRoots, false);
        }
    }
    if !addon.calls.borrow().has_sent() {
        roots.are_kept.set(true);
    }
    roots.process_asked.notify_waiters();
    if roots.has_asked.replace(true) { None } else { Hold::unless_busy(addon, channel) }
}

/// What a sole modern client last answered, for a process that asks again outside a call. Putting
/// each such question to the client could keep its calls going round for ever.
pub(super) fn repeated_answer(addon: &Addon, channel: &Channel) -> Option<Reply<'static>> {
    let roots = &channel.roots;
    let can_repeat = addon.shared.clients.is_sole_modern()
        && !addon.calls.borrow().has_sent()
        && roots.were_given()
        && roots.new_answer.borrow().is_none();
    can_repeat.then(|| Reply::result(json!({ "roots": *roots.given.borrow() }).to_string()))
}

/// Answers a process's request for roots, whose raw id is `id`, with what `asking` brings.
/// `session` is the legacy session that is asked, if one is.
pub(super) async fn answer(
    addon: &Rc<Addon>,
    channel: &Rc<Channel>,
    id: &str,
    mut hold: Option<Hold>,
    session: Option<ClientId>,
    asking: impl Future<Output = Reply<'static>>,
) {
    let roots = &channel.roots;
    roots.asked_at.set(Some(Instant::now()));
    let mut asking = std::pin::pin!(asking);
    let reply = match timeout(ANSWER_WAIT, &mut asking).await {
        Ok(reply) => reply,
        Err(_) => {
            let was_holding = hold.take().is_some();
            let reply = asking.await;
            if was_holding {
                hold = Hold::unless_busy(addon, channel);
            }
            reply
        }
    };
    channel.outbox.push_response(id, &reply);
    roots.asked_at.set(Some(Instant::now()));
    let Reply::Result(result) = &reply else {
        // The client may have had no call to answer with, or the next call may be another client's.
        let may_answer_later = !addon.was_used.get() || addon.shared.clients.sole().is_none();
        return roots.is_outdated.set(may_answer_later);
    };
    if session.is_some() {
        roots.session.set(session);
    }
    note_given(addon, channel, result);
    if hold.is_some() {
        settle(channel).await;
    }
}

/// The first ping shows that the answer was read, and the second that the server is not busy with it.
async fn settle(channel: &Channel) {
    let ping =
        async || timeout(REACTION_WAIT, channel.request(Era::Legacy, "ping", &json!({}))).await;
    if ping().await.is_ok() {
        sleep(SETTLING_TIME).await;
        let _ = ping().await;
    }
}

impl Addon {
    /// Looks for roots among the answers that a request brings to a modern process.
    pub(crate) fn note_answers(&self, link: &Link, request: &Request<'_>) {
        if request.text.contains("inputResponses") {
            for (_, answer) in request.params.all().object("inputResponses").members() {
                note_given(self, &link.channel, answer);
            }
        }
    }
}

fn note_given(addon: &Addon, channel: &Channel, result: &str) {
    let roots = roots_in(result);
    if let Some(list) = roots.as_array()
        && roots != *channel.roots.given.borrow()
    {
        grants::warn_of_closed_roots(addon, channel, list);
        channel.roots.given.replace(roots);
    }
}

fn roots_in(result: &str) -> Value {
    Object::parse(result).unwrap_or_default().value("roots")
}
