//! The calls that wait for a person, in every running gateway.
//!
//! A gateway records each decision itself, as the doing of the call's session.

pub use stockade_gateway::control::WaitingCall;
use stockade_gateway::control::{self, Answered, Decided, Decision, Request};

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// The oldest first. The arguments are whole, but for masked secrets.
pub fn list(ops: &Ops) -> Vec<WaitingCall> {
    let answers = control::ask_all::<Vec<WaitingCall>>(ops.store(), &Request::Waiting);
    let mut calls: Vec<_> = received(ops, answers).into_iter().flatten().collect();
    calls.sort_by(|one, other| one.since.cmp(&other.since));
    calls
}

/// Lets one waiting call go ahead.
pub struct Allow {
    id: String,
    question: String,
    is_for_session: bool,
}

pub struct Allowed {
    /// Whether the call goes ahead only once its client has closed its own prompt.
    pub awaits_client: bool,
}

impl Allow {
    pub fn plan(ops: &Ops, id: &str, is_for_session: bool) -> Result<Self, Error> {
        let request = Request::Question { id: id.to_owned() };
        let answers = control::ask_all::<Option<String>>(ops.store(), &request);
        let Some(question) = received(ops, answers).into_iter().flatten().next() else {
            return Err(Error::NoWaitingCall(id.to_owned()));
        };
        Ok(Self { id: id.to_owned(), question, is_for_session })
    }

    /// The addon, the tool, the arguments as they will be sent, and why the call waits.
    pub fn question(&self) -> &str {
        &self.question
    }
}

impl Plan for Allow {
    type Outcome = Allowed;

    fn consent(&self) -> Consent {
        let question = if self.is_for_session {
            "Allow this call, and this tool with any arguments for the rest of its session?"
        } else {
            "Allow this call?"
        };
        Consent::InPerson(question.to_owned())
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Allowed>, Error> {
        let id = self.id.clone();
        let decision = if self.is_for_session {
            Decision::AllowForSession { id }
        } else {
            Decision::AllowOnce { id }
        };
        match send(ops, decision)? {
            Taken { calls: 0, .. } => Err(Error::NoWaitingCall(self.id)),
            Taken { awaits_client, .. } => Ok(Done::unlogged(Allowed { awaits_client })),
        }
    }
}

/// Refuses one waiting call or, without an id, all.
pub struct Deny {
    id: Option<String>,
}

impl Deny {
    pub fn plan(id: Option<String>) -> Self {
        Self { id }
    }
}

impl Plan for Deny {
    /// How many calls were refused.
    type Outcome = usize;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<usize>, Error> {
        let decision = match self.id.clone() {
            Some(id) => Decision::Deny { id },
            None => Decision::DenyAll,
        };
        match (send(ops, decision)?.calls, self.id) {
            (0, Some(id)) => Err(Error::NoWaitingCall(id)),
            (calls, _) => Ok(Done::unlogged(calls)),
        }
    }
}

/// What all gateways together have made of a decision.
#[derive(Default)]
struct Taken {
    calls: usize,
    awaits_client: bool,
}

fn send(ops: &Ops, decision: Decision) -> Result<Taken, Error> {
    let mut taken = Taken::default();
    for decided in received(ops, control::ask_all(ops.store(), &Request::Decide { decision })) {
        let Decided::Done { calls, awaits_client } = decided else {
            return Err(Error::DecisionByExtension);
        };
        taken.calls += calls;
        taken.awaits_client |= awaits_client;
    }
    Ok(taken)
}

/// The answers that came, after a warning for each that did not.
fn received<T>(ops: &Ops, answers: Vec<Answered<T>>) -> Vec<T> {
    let mut received = Vec::new();
    for Answered { gateway, answer } in answers {
        match answer {
            Ok(answer) => received.push(answer),
            Err(_) => ops.warn(&format!(
                "the gateway with process id {} does not answer; it may be stopped",
                gateway.pid
            )),
        }
    }
    received
}
