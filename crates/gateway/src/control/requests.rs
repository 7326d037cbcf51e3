//! Shows the calls that wait for a person, and takes that person's decisions.

use stockade_launch::is_inside_a_tree;
use stockade_policy::asking::Via;

use super::messages::{Decided, Decision, WaitingCall};
use crate::approval::{self, Held, Verdict};
use crate::shared::Shared;

/// How much of each call's arguments a list has.
#[derive(Clone, Copy)]
pub(super) enum Arguments {
    Shortened,
    Whole,
}

/// Secrets are masked, since lists end up in scripts and on shared screens.
pub(super) fn list(shared: &Shared, arguments: Arguments) -> Vec<WaitingCall> {
    shared.approvals.waiting().iter().map(|held| listed(shared, held, arguments)).collect()
}

fn listed(shared: &Shared, held: &Held, arguments: Arguments) -> WaitingCall {
    let redactor = shared.redactor();
    let masked = || redactor.json(&held.question.arguments);
    WaitingCall {
        id: held.id.clone(),
        session: held.caller.client.session.id().to_owned(),
        client: held.caller.profile().name.clone(),
        addon: held.question.tool.id.owner().to_owned(),
        tool: held.question.tool.own_name.clone(),
        arguments: match arguments {
            Arguments::Shortened => {
                held.excerpt.get_or_init(|| approval::shortened(&masked()).text).clone()
            }
            Arguments::Whole => approval::whole(&masked()),
        },
        why: held.question.why(),
        via: held.via.label().to_owned(),
        since: humantime::format_rfc3339_seconds(held.since).to_string(),
    }
}

pub(super) fn question(shared: &Shared, id: &str) -> Option<String> {
    let held = shared.approvals.waiting().into_iter().find(|held| held.id == id)?;
    Some(held.question.for_terminal())
}

/// `peer` is the process that asks, if the system has named it.
pub(super) fn decide(shared: &Shared, decision: &Decision, peer: Option<u32>) -> Decided {
    if peer.is_some_and(is_inside_a_tree) {
        return Decided::NotByAnExtension;
    }
    let (id, verdict) = match decision {
        Decision::AllowOnce { id } => (Some(id), Verdict::Once),
        Decision::AllowForSession { id } => (Some(id), Verdict::Session),
        Decision::Deny { id } => (Some(id), Verdict::Denied),
        Decision::DenyAll => (None, Verdict::Denied),
    };
    let mut calls = shared.approvals.waiting();
    calls.retain(|held| id.is_none_or(|id| *id == held.id));
    for held in &calls {
        held.decide(shared, verdict, Via::Terminal);
    }
    let awaits_client = calls.iter().any(|held| held.awaits_client());
    Decided::Done { calls: calls.len(), awaits_client }
}
