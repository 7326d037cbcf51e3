//! Holds a call until a person decides, and then takes it through the pipeline again.
//!
//! | Who asks | The request |
//! |---|---|
//! | A terminal, or a legacy client | Stays open, and gets progress |
//! | A modern client | Is answered with the question, and comes back with the answer (`returning`) |

mod later_rounds;
mod returning;

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::write;
use stockade_policy::asking::Via;

pub(super) use self::later_rounds::LaterRounds;
pub(super) use self::returning::Returning;
use super::pause::refuse_if_paused;
use super::{WaitingCall, refuse};
use crate::approval::{self, Held, Place, Question, Verdict};
use crate::call::Call;
use crate::client::Caller;
use crate::clock::timeout;
use crate::failure::Refusal;
use crate::shared::Shared;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// How often a waiting call looks at the files that it depends on.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn begin(waiting: WaitingCall, mut call: Call, question: Question) {
    let shared = &waiting.pipeline.extensions.shared;
    let via = via(shared, call.caller());
    let place = match Place::take(shared, call.caller(), question, via, waiting.request.len()) {
        Ok(place) => place,
        Err(refusal) => return waiting.refuse(call, *refusal),
    };
    if place.held.awaits_client() {
        return returning::ask(waiting, call, place);
    }
    if via == Via::Terminal {
        shared.warn(notice(&place.held));
    }

    let token = Request::parse(&waiting.request)
        .and_then(|request| request.params.requested_progress_token().map(str::to_owned));
    call.restart_clock();
    call.continue_in_task(async move |mut call| {
        let Place { shared, held } = &place;
        let verdict = tokio::select! {
            biased;
            verdict = until_decided(shared, held) => verdict,
            verdict = answer_of_client(held) => held.decide(shared, verdict, Via::Client),
            never = report_progress(shared, held, &mut call, token.as_deref()) => match never {},
        };
        waiting.after_verdict(call, place, verdict);
    });
}

/// A modern client can be asked only through the result of a request of its own.
fn via(shared: &Shared, caller: &Caller) -> Via {
    let is_reachable = caller.clients_era() == Era::Legacy || !caller.is_stand_in;
    if is_reachable && approval::can_ask(&caller.profile()) {
        shared.rules.borrow().config.approvals.via
    } else {
        Via::Terminal
    }
}

fn notice(held: &Held) -> String {
    let Held { id, question, .. } = held;
    let subject = question.subject();
    match held.via {
        Via::Client => format!("waiting for the user to allow {subject}"),
        Via::Terminal => format!(
            "waiting for the user to allow {subject}: in a terminal, run `stockade requests allow {id}`"
        ),
    }
}

/// Waits for a verdict from elsewhere, for an answer that covers the session, or for the limit.
async fn until_decided(shared: &Shared, held: &Held) -> Verdict {
    let from_elsewhere = async {
        loop {
            // The socket that `stockade requests` asks may have been deleted.
            shared.control_needed.notify_one();
            if let Ok(verdict) = tokio::time::timeout(RECHECK_INTERVAL, held.decided()).await {
                return verdict;
            }
            if held.is_allowed_for_session() {
                return Verdict::Session;
            }
        }
    };
    let verdict = timeout(held.limit, from_elsewhere).await.unwrap_or(Verdict::TimedOut);
    held.decide(shared, verdict, held.via)
}

/// Asks a legacy client, if it is the one to ask. Dropping the future withdraws the question.
async fn answer_of_client(held: &Held) -> Verdict {
    if held.via == Via::Terminal {
        return pending().await;
    }
    match held.caller.ask("elicitation/create", &approval::elicitation(&held.question)).await {
        Reply::Result(answer) => approval::read_answer(&answer),
        Reply::Error(_) => Verdict::Unreadable,
    }
}

/// Progress tells the user what the call waits for, and keeps a client from giving up.
async fn report_progress(
    shared: &Shared,
    held: &Held,
    call: &mut Call,
    token: Option<&str>,
) -> Infallible {
    let Some(token) = token else { return pending().await };
    let message = json!(format!("stockade: {}", notice(held)));
    loop {
        let mut params = Object::default();
        params.push("progressToken", token);
        params.push("progress", call.progress.advance());
        params.push("message", &message);
        let progress = write::notification_text("notifications/progress", params);
        held.caller.outbox.push_line_if_room(&progress, shared.max_message_bytes());
        tokio::time::sleep(PROGRESS_INTERVAL).await;
    }
}

impl WaitingCall {
    fn after_verdict(mut self, mut call: Call, place: Place, verdict: Verdict) {
        let Held { question, limit, .. } = &*place.held;
        if let Some(why) = verdict.refusal(*limit) {
            return self.refuse(call, question.refusal(why));
        }
        self.waited.approved.add(&question.tool, &question.reasons);
        drop(place);
        call.restart_clock();
        // An addon that was started before this wait may have stopped since.
        self.waited.for_start = None;

        // Much time may have passed, so the call counts as new while the rules are in doubt.
        let extensions = &self.pipeline.extensions;
        extensions.follow_all_rules();
        let paused = Request::parse(&self.request).and_then(|request| {
            let (shared, parked) = (&extensions.shared, &self.pipeline.parked);
            refuse_if_paused(shared, &extensions.catalog(), parked, &request, &self.target)
        });
        match paused {
            Some(refusal) => self.refuse(call, refusal),
            None => self.attempt(call),
        }
    }

    fn refuse(&self, call: Call, refusal: Refusal) {
        if let Some(request) = Request::parse(&self.request) {
            refuse(call, &request, refusal);
        }
    }
}
