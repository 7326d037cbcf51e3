//! The one way from a client's request to an extension, for tools, prompts and resources alike.
//!
//! ```text
//! submit → route → decide ─ allow ──→ forward → backend → Call::end
//!            ↑             ├ refuse ─────────────────────→ Call::end
//!            └──── wait ───┘   for a listing, a hook, a person, an addon's start or a plugin's turn
//! ```
//!
//! A decision holds only for the catalog and the request that it was made from. So after every wait
//! the rules are read again, and the request is routed and decided afresh. A call that needs no wait
//! goes from `submit` to its addon's outbox without a task or a copy.

mod bridge;
mod decision;
mod forward;
mod hold;
mod oversight;
mod pause;
mod route;
mod tasks;
mod waited;

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use stockade_manifest::plugin::Hook;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{task, write};

use self::bridge::{Exchange, ParkedCalls};
use self::decision::{Decision, Wait, decide};
use self::forward::forward;
use self::hold::{LaterRounds, Returning};
use self::pause::refuse_if_paused;
pub(crate) use self::route::{Target, find_prompt};
use self::tasks::TaskTable;
use self::waited::Waited;
use crate::call::{Asked, Call, Ending};
use crate::catalog::{Extensions, ListedAddon};
use crate::client::Caller;
use crate::failure::Refusal;
use crate::plugin::hooks::blocking_payload;
use crate::plugin::withdrawn;

pub(crate) struct Pipeline {
    extensions: Rc<Extensions>,
    parked: Rc<ParkedCalls>,
    returning: Returning,
    later_rounds: Rc<LaterRounds>,
    pub(crate) tasks: Rc<TaskTable>,
}

/// What a request needs for another attempt.
struct WaitingCall {
    pipeline: Rc<Pipeline>,
    request: String,
    target: Target,
    waited: Waited,
}

impl Pipeline {
    pub(crate) fn new(extensions: &Rc<Extensions>) -> Rc<Self> {
        let tasks = TaskTable::new(extensions);
        Rc::new(Self {
            extensions: Rc::clone(extensions),
            parked: Rc::default(),
            returning: Returning::default(),
            later_rounds: Rc::default(),
            tasks,
        })
    }

    /// Sees that the caller gets an answer to this request, now or later.
    pub(crate) fn submit(self: &Rc<Self>, caller: &Rc<Caller>, request: &Request<'_>, to: Target) {
        let shared = &self.extensions.shared;
        let call = Call::new(shared, caller, request);
        if let Some(handle) = Returning::handle_in(request) {
            return self.returning.resume(call, request, &handle);
        }
        let catalog = self.extensions.catalog();
        if let Some(refusal) = refuse_if_paused(shared, &catalog, &self.parked, request, &to) {
            return refuse(call, request, refusal);
        }
        let waited = Waited::with_approval(self.later_rounds.take(caller, request));
        let Some(request) = shared.clients.waiting_questions.take_answers(request) else {
            return self.attempt(call, request, to, waited);
        };
        let waiting = WaitingCall { pipeline: Rc::clone(self), request, target: to, waited };
        call.continue_in_task(async move |call| {
            // Lets the answers reach the addon before the call does.
            tokio::task::yield_now().await;
            waiting.attempt(call);
        });
    }

    /// Makes a request of the gateway's own to one addon, on a caller's behalf.
    pub(crate) async fn request_for(
        self: &Rc<Self>,
        caller: &Caller,
        listed: &ListedAddon,
        method: &str,
        params: &Value,
    ) -> Reply<'static> {
        let mut exchange = Exchange::new(&self.extensions, caller, listed.served.era);
        if let Some(request) = Request::parse(&write::request_text(0, method, params)) {
            self.extensions.follow_rules();
            self.submit(&exchange.stand_in, &request, Target::addon(listed.addon.name()));
        }
        exchange.reply(caller).await
    }

    /// `lost` is the time for which the gateway was stopped since the last call.
    pub(crate) fn expire_parked_calls(&self, lost: Duration) {
        self.parked.expire(lost);
    }

    fn attempt(
        self: &Rc<Self>,
        mut call: Call,
        request: &Request<'_>,
        target: Target,
        mut waited: Waited,
    ) {
        let caller = call.caller();
        let catalog = self.extensions.catalog_for(caller.clients_era());
        let decision = decide(
            &self.extensions.shared,
            &catalog,
            &self.parked,
            caller,
            request,
            &target,
            &mut waited,
        );
        if let Some(tool) = decision.tool_past_hooks() {
            call.track_tool(&tool.id, catalog.hooks.observers(caller, tool, request.arguments()));
        }
        if !waited.approved.is_empty() && call.caller().era == Era::Modern {
            let note = self.later_rounds.expect(call.caller(), request, &waited.approved);
            call.set_on_input_required(note);
        }
        match decision {
            Decision::Allow(permit) => {
                if let Some(addon) = permit.remote_addon()
                    && !waited.was_turned_away
                {
                    let again = WaitingCall {
                        pipeline: Rc::clone(self),
                        request: request.text.to_owned(),
                        target: target.clone(),
                        waited: waited.after_turned_away_by(addon),
                    };
                    call.set_resend(Box::new(move |call| again.attempt(call)));
                }
                let pipeline = Rc::clone(self);
                let next_round = move |stand_in: &Rc<Caller>, request: String| {
                    pipeline.next_round(
                        stand_in,
                        request,
                        target.clone(),
                        waited.for_later_round(),
                    );
                };
                forward(self, call, permit, next_round);
            }
            Decision::Ask(questions) => {
                call.caller().send_result(request.id, &questions);
                call.note_input_required(&questions);
                call.discard_unrecorded();
            }
            Decision::Refuse(refusal) => refuse(call, request, refusal),
            Decision::Wait(wait) => {
                let pipeline = Rc::clone(self);
                let waiting =
                    WaitingCall { pipeline, request: request.text.to_owned(), target, waited };
                waiting.after(wait, call, request.arguments());
            }
        }
    }

    /// Submits the request that brings a modern addon the answers to its questions.
    fn next_round(
        self: &Rc<Self>,
        stand_in: &Rc<Caller>,
        text: String,
        to: Target,
        waited: Waited,
    ) {
        let Some(request) = Request::parse(&text) else { return };
        self.extensions.follow_rules();
        self.attempt(Call::new(&self.extensions.shared, stand_in, &request), &request, to, waited);
    }
}

fn refuse(mut call: Call, request: &Request<'_>, refusal: Refusal) {
    if task::requested_by(request).is_some() {
        call.refuse_with_an_error();
    }
    call.set_asked(Asked::of(request, None));
    call.end(Ending::Refused(refusal));
}

impl WaitingCall {
    /// Waits, and then attempts the call again unless the wait has ended the call.
    fn after(mut self, wait: Wait, call: Call, arguments: &str) {
        match wait {
            Wait::Listing(addon) => call.continue_in_task(async move |mut call| {
                addon.wait_for_listing().await;
                self.waited.for_listing = true;
                call.restart_clock();
                self.attempt(call);
            }),
            Wait::Hook(plugin, tool) => {
                let input = blocking_payload(call.caller(), &tool, arguments);
                call.continue_in_task(async move |mut call| {
                    if let Some(failure) = plugin.run_hook(Hook::PreToolCall, input).await.failure {
                        let plugin = plugin.name().clone();
                        let tool = tool.full_name.clone();
                        let Some(request) = Request::parse(&self.request) else { return };
                        return refuse(call, &request, Refusal::Blocked { plugin, failure, tool });
                    }
                    self.waited.note_passed(plugin, tool);
                    call.restart_clock();
                    self.attempt(call);
                });
            }
            Wait::Person(question) => hold::begin(self, call, question),
            Wait::Start(route) => {
                self.waited.for_start = Some(Rc::clone(&route.addon));
                self.waited.starts = self.waited.starts.saturating_add(1);
                route.addon.hold(call, self.request.len(), move |call| self.attempt(call));
            }
            Wait::Turn(plugin, _) => call.continue_in_task(async move |call| {
                let Some(turn) = plugin.tool_turn().await else {
                    return call.end(Ending::PluginRan(plugin.name(), &withdrawn()));
                };
                self.waited.turn = Some(turn);
                self.attempt(call);
            }),
        }
    }

    fn attempt(self, call: Call) {
        let Some(request) = Request::parse(&self.request) else { return };
        self.pipeline.extensions.follow_rules();
        self.pipeline.attempt(call, &request, self.target, self.waited);
    }
}
