//! Sees that a process has its client's roots before a call, and notes those that it may not read.
//!
//! Run directly, a server has had its roots for seconds when the first call comes. One that was
//! started for that call has not, so the call is held until the server has taken them in.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_permissions::denial::{self, AddonState, Explanation};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::channel::Channel;
use super::link::Link;
use super::state::Addon;
use crate::client::Profile;
use crate::clock::timeout;
use crate::records::Event;

pub(super) const METHOD: &str = "roots/list";
/// Calls are not held for longer than this for a client that does not give its roots.
const ANSWER_WAIT: Duration = Duration::from_secs(3);
/// Nothing says when a server has taken its roots in, and it may look at each on the disk first.
const SETTLING_TIME: Duration = Duration::from_millis(100);
/// How long a server gets to answer a ping, or to ask for roots that have changed.
const REACTION_WAIT: Duration = Duration::from_secs(1);
/// A modern client has no way to say that its roots have changed, so it is asked again this often.
const RECHECK_INTERVAL: Duration = Duration::from_secs(10);
/// Roots past this many are passed on, but not held against the grants.
const MAX_CHECKED_ROOTS: usize = 32;

/// What one process has been told of its client's roots.
#[derive(Default)]
pub(super) struct Roots {
    holds: Cell<u32>,
    /// The list in the last answer.
    given: RefCell<Value>,
    /// When the client was last asked. `None` until the process has asked.
    asked_at: Cell<Option<Instant>>,
    /// Whether a modern client is to be asked again before its next call.
    is_outdated: Cell<bool>,
    /// A modern client's new answer, until the process asks for it.
    unclaimed: RefCell<Option<Reply<'static>>>,
    claimed: Notify,
}

impl Roots {
    pub(super) fn hold_calls(&self) -> bool {
        self.holds.get() > 0
    }

    /// Takes the answer that the client has given before the process asked.
    pub(super) fn claim(&self) -> Option<Reply<'static>> {
        self.claimed.notify_waiters();
        self.unclaimed.take()
    }
}

impl Addon {
    /// The result that puts the addon's waiting questions to a modern client, if there are any.
    pub(crate) fn questions_for(self: &Rc<Self>, client: &Profile) -> Option<String> {
        let clients = &self.shared.clients;
        if let Some(link) = self.link()
            && clients.is_sole_modern()
        {
            recheck(self, &link.channel, client);
        }
        clients.waiting_questions.put_to(client, self.name())
    }

    /// Looks for roots among the answers that a request brings to a modern process.
    pub(crate) fn note_answers(&self, link: &Link, request: &Request<'_>) {
        if request.text.contains("inputResponses") {
            for (_, answer) in request.params.all().object("inputResponses").members() {
                note_given(self, &link.channel, answer);
            }
        }
    }

    pub(crate) fn announce_roots_changed(&self) {
        match self.link() {
            Some(link) if self.shared.clients.is_sole_modern() => {
                link.channel.roots.is_outdated.set(true)
            }
            Some(link) if link.era == Era::Legacy => {
                link.channel.notify("notifications/roots/list_changed");
            }
            _ => {}
        }
    }
}

/// Keeps new calls from a process, until this is dropped.
pub(super) struct Hold {
    addon: Rc<Addon>,
    channel: Rc<Channel>,
}

impl Hold {
    /// `None` while the process has a call, since the question is then likely to be that call's.
    pub(super) fn unless_busy(addon: &Rc<Addon>, channel: &Rc<Channel>) -> Option<Self> {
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

/// Answers a process's request for roots, whose raw id is `id`, with what `asking` brings.
pub(super) async fn answer(
    addon: &Rc<Addon>,
    channel: &Rc<Channel>,
    id: &str,
    mut hold: Option<Hold>,
    asking: impl Future<Output = Reply<'static>>,
) {
    channel.roots.asked_at.set(Some(Instant::now()));
    let mut asking = std::pin::pin!(asking);
    let reply = match timeout(ANSWER_WAIT, &mut asking).await {
        Ok(reply) => reply,
        Err(_) => {
            drop(hold);
            let reply = asking.await;
            hold = Hold::unless_busy(addon, channel);
            reply
        }
    };
    channel.outbox.push_response(id, &reply);
    channel.roots.asked_at.set(Some(Instant::now()));
    let Reply::Result(result) = &reply else {
        // Where no call has come, a modern client has had no chance to answer.
        return channel.roots.is_outdated.set(!addon.was_used.get());
    };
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

/// Has a sole modern client's next call bring its roots, if they may have changed since the process
/// was given them. The process is told only if they have.
fn recheck(addon: &Rc<Addon>, channel: &Rc<Channel>, client: &Profile) {
    let roots = &channel.roots;
    let Some(asked_at) = roots.asked_at.get() else { return };
    let may_change =
        client.capabilities["roots"]["listChanged"] == true || roots.given.borrow().is_null();
    let is_due = roots.is_outdated.take() || may_change && asked_at.elapsed() >= RECHECK_INTERVAL;
    if !is_due || !client.can_answer(METHOD, "{}") {
        return;
    }
    roots.asked_at.set(Some(Instant::now()));
    let asking = addon.shared.clients.waiting_questions.ask(addon.name(), METHOD, "{}");
    let (addon, channel) = (Rc::clone(addon), Rc::clone(channel));
    tokio::task::spawn_local(async move {
        let Ok(reply @ Reply::Result(_)) = timeout(ANSWER_WAIT, asking).await else { return };
        if roots_in(reply.json()) == *channel.roots.given.borrow() {
            return;
        }
        let _hold = Hold::unless_busy(&addon, &channel);
        channel.roots.unclaimed.replace(Some(reply));
        channel.notify("notifications/roots/list_changed");
        let _ = timeout(REACTION_WAIT, channel.roots.claimed.notified()).await;
        channel.roots.unclaimed.take();
    });
}

/// Notes a client's answer with its roots, and tells the user of those outside the addon's grants.
fn note_given(addon: &Addon, channel: &Channel, result: &str) {
    let roots = roots_in(result);
    if !roots.is_array() || roots == *channel.roots.given.borrow() {
        return;
    }
    let paths = roots.as_array().into_iter().flatten().take(MAX_CHECKED_ROOTS).filter_map(path_of);
    let closed: Vec<_> = paths.filter_map(|path| channel.denials.closed_root(&path)).collect();
    channel.roots.given.replace(roots);
    if closed.is_empty() {
        return;
    }

    let denials = closed.iter().map(|denial| denial.what.as_str()).collect();
    addon.shared.records.event(&Event::Denied { addon: addon.name(), denials });
    let causes = Explanation::Causes(closed);
    if let Some(note) = denial::note(addon.name(), AddonState::Installed, &causes) {
        addon.shared.warn(note.trim_start_matches("stockade: "));
    }
}

fn roots_in(result: &str) -> Value {
    Object::parse(result).unwrap_or_default().value("roots")
}

fn path_of(root: &Value) -> Option<PathBuf> {
    let path = root["uri"].as_str()?.strip_prefix("file://")?;
    let path = path.strip_prefix("localhost").unwrap_or(path);
    let bytes: Vec<u8> = percent_decode_str(path).collect();
    Some(PathBuf::from(OsStr::from_bytes(&bytes))).filter(|path| path.is_absolute())
}
