//! Asks a modern client. Its call is answered with the question and a handle, and it makes the call
//! again with the answer. What then goes ahead is the request that was kept here.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::json;
use stockade_json::{Object, check_unique_keys, string};
use stockade_mcp::message::Request;
use stockade_mcp::translate;
use stockade_policy::asking::Via;
use tokio::sync::oneshot;

use super::until_decided;
use crate::approval::{self, Place, Verdict};
use crate::call::Call;
use crate::clock;
use crate::failure::{NotApproved, Refusal};
use crate::pipeline::route::quoted;
use crate::pipeline::{Pipeline, WaitingCall, refuse};
use crate::wire::unguessable;

/// Begins the `requestState` of a call that was answered with Stockade's question.
const STATE_PREFIX: &str = "stockade-approval:";
const QUESTION_KEY: &str = "stockade-approval";
/// This many refusals are kept for clients that come back after their calls were refused.
const MAX_KEPT_REFUSALS: usize = 256;

#[derive(Default)]
pub(crate) struct Returning {
    expected: RefCell<Vec<Expected>>,
    /// Each with the handle of its call, the oldest first.
    refusals: RefCell<VecDeque<(String, Refusal)>>,
}

struct Expected {
    /// Only the client gets this. The id that `stockade requests` shows is another.
    handle: String,
    place: Place,
    waiting: WaitingCall,
    /// Dropping this ends the task that watches the time.
    _watch: oneshot::Sender<()>,
}

pub(super) fn ask(waiting: WaitingCall, call: Call, place: Place) {
    let Some(handle) = unguessable() else {
        return waiting.refuse(call, place.held.question.refusal(NotApproved::NoRandomness));
    };
    let mut questions = Object::default();
    let form = approval::elicitation(&place.held.question);
    questions.push(QUESTION_KEY, translate::question("elicitation/create", form));
    let mut result = translate::input_required(&questions);
    result.push("requestState", json!(format!("{STATE_PREFIX}{handle}")));
    call.caller().send_result(call.id(), &result.to_string());

    let (watch, has_returned) = oneshot::channel();
    let (shared, held) = (Rc::clone(&place.shared), Rc::clone(&place.held));
    let expiry = Expiry { pipeline: Rc::clone(&waiting.pipeline), handle: handle.clone() };
    let expected = Expected { handle, place, waiting, _watch: watch };
    expiry.pipeline.returning.expected.borrow_mut().push(expected);
    // As a task of the request, this ends if the client cancels that request.
    call.caller().tasks.spawn(call.id(), async move {
        let _expiry = expiry;
        let time_is_up = async {
            // A call that was allowed in a terminal still needs its client to come back.
            if until_decided(&shared, &held).await.allows() {
                clock::sleep(held.limit).await;
            }
        };
        tokio::select! {
            () = time_is_up => {}
            _ = has_returned => {}
        }
    });
    call.discard_unrecorded();
}

/// Gives up a call when it is dropped, unless its client has come back.
struct Expiry {
    pipeline: Rc<Pipeline>,
    handle: String,
}

impl Drop for Expiry {
    fn drop(&mut self) {
        let returning = &self.pipeline.returning;
        let Some(Expected { handle, place, .. }) = returning.take(&self.handle) else { return };
        let held = &place.held;
        let Some(why) = held.verdict().and_then(|verdict| verdict.refusal(held.limit)) else {
            return;
        };
        let mut refusals = returning.refusals.borrow_mut();
        if refusals.len() == MAX_KEPT_REFUSALS {
            refusals.pop_front();
        }
        refusals.push_back((handle, held.question.refusal(why)));
    }
}

impl Returning {
    /// The handle in a request that brings an answer to Stockade's question.
    pub(crate) fn handle_in(request: &Request<'_>) -> Option<String> {
        Some(string(request.params.request_state?)?.strip_prefix(STATE_PREFIX)?.to_owned())
    }

    /// Takes the answer in `request`. A handle works once, whatever comes of it.
    pub(crate) fn resume(&self, call: Call, request: &Request<'_>, handle: &str) {
        let Some(Expected { place, mut waiting, .. }) = self.take(handle) else {
            return refuse(call, request, self.take_refusal(handle, request));
        };
        let Place { shared, held } = &place;
        let is_same_session = call.caller().client.session.id() == held.caller.client.session.id();
        if !is_same_session || !is_same_call(&waiting.request, request) {
            return refuse(call, request, held.question.refusal(NotApproved::Changed));
        }

        let params = request.params.all();
        let answers = params.object("inputResponses");
        let answer = match params.get("inputResponses").map(check_unique_keys) {
            Some(Ok(())) => approval::read_answer(answers.get(QUESTION_KEY).unwrap_or_default()),
            _ => Verdict::Unreadable,
        };
        let mut verdict = held.decide(shared, answer, Via::Client);
        // The prompt has stayed open after a yes from elsewhere, and the later no counts.
        if verdict.allows() && answer == Verdict::Denied {
            held.overrule(shared, answer, Via::Client);
            verdict = answer;
        }
        waiting.request = with_envelope_of(request, &waiting.request);
        waiting.after_verdict(call, place, verdict);
    }

    fn take(&self, handle: &str) -> Option<Expected> {
        let mut expected = self.expected.borrow_mut();
        let position = expected.iter().position(|one| one.handle == handle)?;
        Some(expected.swap_remove(position))
    }

    fn take_refusal(&self, handle: &str, request: &Request<'_>) -> Refusal {
        let mut refusals = self.refusals.borrow_mut();
        let position = refusals.iter().position(|(kept, _)| kept == handle);
        match position.and_then(|position| refusals.remove(position)) {
            Some((_, refusal)) => refusal,
            None => Refusal::NotApproved {
                owner: None,
                tool: quoted(&request.name().unwrap_or_default()),
                why: NotApproved::UnknownQuestion,
            },
        }
    }
}

fn is_same_call(kept: &str, again: &Request<'_>) -> bool {
    Request::parse(kept).is_some_and(|kept| {
        kept.method == again.method
            && kept.name() == again.name()
            && kept.uri() == again.uri()
            && approval::digest(kept.arguments()) == approval::digest(again.arguments())
    })
}

/// The kept request, with the id and the `_meta` of the one that is now to be answered.
fn with_envelope_of(again: &Request<'_>, kept: &str) -> String {
    Object::edited(kept, |message| {
        message.set("id", again.id);
        if let Some(meta) = &again.params.meta {
            message.edit("params", |params| params.set("_meta", meta.json));
        }
    })
}
