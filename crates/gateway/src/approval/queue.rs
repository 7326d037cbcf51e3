//! The calls that wait for a person in this gateway, and the one place where each is decided.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use stockade_json::check_unique_keys;
use stockade_mcp::revision::Era;
use stockade_policy::asking::Via;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::question::Question;
use super::reason::Reason;
use super::session_answers;
use super::verdict::Verdict;
use crate::client::Caller;
use crate::failure::{NotApproved, Refusal};
use crate::records::{Event, Subject};
use crate::shared::Shared;
use crate::wire::unguessable;

const MAX_CALLS_OF_A_SESSION: usize = 64;
/// Over HTTP, one gateway serves many sessions.
const MAX_CALLS: usize = 256;
const MAX_MEBIBYTES: usize = 16;
/// In hexadecimal digits. A person has to copy an id.
const ID_LENGTH: usize = 16;

#[derive(Default)]
pub(crate) struct Queue {
    /// The oldest first. A call that is decided stays until it has gone on its way.
    held: RefCell<Vec<Rc<Held>>>,
    is_closed: Cell<bool>,
}

pub(crate) struct Held {
    pub(crate) id: String,
    pub(crate) caller: Rc<Caller>,
    pub(crate) question: Question,
    /// Where the question is put. A terminal can answer it in any case.
    pub(crate) via: Via,
    pub(crate) since: SystemTime,
    /// How long the call may wait.
    pub(crate) limit: Duration,
    /// The arguments for `status`, which a page asks for again and again.
    pub(crate) excerpt: OnceCell<String>,
    began: Instant,
    request_bytes: usize,
    verdict: Cell<Option<Verdict>>,
    decided: Notify,
}

/// A call's place in the queue. Dropping it before there is a verdict cancels the call.
pub(crate) struct Place {
    pub(crate) shared: Rc<Shared>,
    pub(crate) held: Rc<Held>,
}

impl Queue {
    /// The calls that have no verdict yet, the oldest first.
    pub(crate) fn waiting(&self) -> Vec<Rc<Held>> {
        self.held.borrow().iter().filter(|held| held.verdict().is_none()).cloned().collect()
    }

    /// Cancels the calls that wait, and takes no more.
    pub(crate) fn close(&self, shared: &Shared) {
        self.is_closed.set(true);
        self.cancel_where(shared, |_| true);
    }

    pub(crate) fn cancel_where(&self, shared: &Shared, has_gone: impl Fn(&Caller) -> bool) {
        for held in self.waiting().iter().filter(|held| has_gone(&held.caller)) {
            held.decide(shared, Verdict::Cancelled, held.via);
        }
    }

    fn check_room(&self, caller: &Caller, request_bytes: usize) -> Result<(), NotApproved> {
        if self.is_closed.get() {
            return Err(NotApproved::ClientGone);
        }
        let held = self.held.borrow();
        let session = caller.client.session.id();
        let of_session = held.iter().filter(|other| other.caller.client.session.id() == session);
        if of_session.count() >= MAX_CALLS_OF_A_SESSION {
            return Err(NotApproved::TooManyWaiting { limit: MAX_CALLS_OF_A_SESSION });
        }
        if held.len() >= MAX_CALLS {
            return Err(NotApproved::TooManyWaiting { limit: MAX_CALLS });
        }
        let held_bytes: usize = held.iter().map(|other| other.request_bytes).sum();
        if held_bytes + request_bytes > MAX_MEBIBYTES << 20 {
            return Err(NotApproved::TooManyBytes { mebibytes: MAX_MEBIBYTES });
        }
        Ok(())
    }
}

impl Place {
    pub(crate) fn take(
        shared: &Rc<Shared>,
        caller: &Rc<Caller>,
        question: Question,
        via: Via,
        request_bytes: usize,
    ) -> Result<Self, Box<Refusal>> {
        shared.approvals.check_room(caller, request_bytes).map_err(|why| question.refusal(why))?;
        if check_unique_keys(&question.arguments).is_err() {
            return Err(question.refusal(NotApproved::RepeatedKey).into());
        }
        let mut id = unguessable().ok_or_else(|| question.refusal(NotApproved::NoRandomness))?;
        id.truncate(ID_LENGTH);
        let held = Rc::new(Held {
            id,
            caller: Rc::clone(caller),
            question,
            via,
            since: SystemTime::now(),
            limit: Duration::from_secs(shared.rules.borrow().config.approvals.timeout_secs),
            excerpt: OnceCell::new(),
            began: Instant::now(),
            request_bytes,
            verdict: Cell::new(None),
            decided: Notify::new(),
        });
        shared.approvals.held.borrow_mut().push(Rc::clone(&held));
        Ok(Self { shared: Rc::clone(shared), held })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.held.decide(&self.shared, Verdict::Cancelled, self.held.via);
        self.shared.approvals.held.borrow_mut().retain(|other| !Rc::ptr_eq(other, &self.held));
    }
}

impl Held {
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        self.verdict.get()
    }

    /// Whether the call's request has been answered with the question, so that its client has to
    /// make it again.
    pub(crate) fn awaits_client(&self) -> bool {
        self.via == Via::Client && self.caller.clients_era() == Era::Modern
    }

    pub(crate) async fn decided(&self) -> Verdict {
        loop {
            if let Some(verdict) = self.verdict() {
                return verdict;
            }
            self.decided.notified().await;
        }
    }

    /// Records the verdict, unless there is one already. Returns the one that stands.
    pub(crate) fn decide(&self, shared: &Shared, mut verdict: Verdict, via: Via) -> Verdict {
        if let Some(earlier) = self.verdict() {
            return earlier;
        }
        if verdict == Verdict::Session
            && !session_answers::keep(shared, &self.caller.client.session, &self.question)
        {
            verdict = Verdict::Once;
        }
        self.overrule(shared, verdict, via);
        verdict
    }

    /// Records the verdict in the place of any earlier one.
    pub(crate) fn overrule(&self, shared: &Shared, verdict: Verdict, via: Via) {
        self.verdict.set(Some(verdict));
        self.decided.notify_waiters();
        let Question { kind, tool, .. } = &self.question;
        let event = Event::Approval {
            extension: Subject::new(*kind, tool.id.owner()),
            tool: &tool.own_name,
            why: self.question.gravest_reason().map(Reason::kind).unwrap_or_default(),
            answer: verdict.label(),
            via: via.label(),
            ms: self.began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        };
        shared.records.event(self.caller.identity(), &event);
    }

    /// Whether an answer to another call has since allowed this one for the session.
    pub(crate) fn is_allowed_for_session(&self) -> bool {
        let Question { tool, reasons, .. } = &self.question;
        let session = &self.caller.client.session;
        reasons.iter().all(|reason| session_answers::is_allowed_for_session(session, tool, reason))
    }
}
