//! A modern caller's request to a legacy addon. When the addon asks a question, its call is
//! *parked*, and the caller is told to come back with the answer and a handle.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use stockade_json::{Object, string};
use stockade_mcp::message::{Message, Notification, Request};
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, repair, translate};
use stockade_types::AddonName;
use tokio::time::Instant;

use super::exchange::{Exchange, lost};
use crate::backend::addon::ANSWER_TIMEOUT;
use crate::client::Caller;
use crate::wire::unguessable;

const MAX_PARKED_CALLS: usize = 1000;

/// The calls that wait for their callers to come back, by their handles.
#[derive(Default)]
pub(crate) struct ParkedCalls(RefCell<HashMap<String, Parked>>);

struct Parked {
    call: OpenCall,
    expires: Instant,
}

/// A legacy addon's call, which may outlast several requests of a modern caller.
pub(crate) struct OpenCall {
    exchange: Exchange,
    /// The addon, the method and the name that a handle of this call is good for.
    subject: String,
    /// The addon's open questions, by the raw ids that the stand-in got them under.
    questions: Object<'static>,
}

/// Whether a request carries a handle, and so carries on a parked call.
pub(crate) fn is_continuation(request: &Request<'_>) -> bool {
    request.params.request_state.and_then(string).is_some()
}

/// Whether a modern request may be answered with questions.
pub(crate) fn may_ask(request: &Request<'_>) -> bool {
    matches!(&*request.method, "tools/call" | "prompts/get" | "resources/read")
}

fn subject_of(addon: &AddonName, request: &Request<'_>) -> String {
    format!("{addon}{}", request_part(request))
}

fn request_part(request: &Request<'_>) -> String {
    let name = request.name().or(request.uri()).unwrap_or_default();
    format!(" {} {name}", request.method)
}

impl ParkedCalls {
    /// Relays the call of `exchange`, which the stand-in has just made for `request`.
    pub(crate) fn start(
        self: &Rc<Self>,
        caller: &Rc<Caller>,
        addon: &AddonName,
        request: &Request<'_>,
        exchange: Exchange,
    ) {
        let subject = subject_of(addon, request);
        self.relay(caller, request, OpenCall { exchange, subject, questions: Object::default() });
    }

    /// Whether the request's handle is that of a parked call. Otherwise it may be a modern addon's own.
    pub(crate) fn has_call_of(&self, request: &Request<'_>) -> bool {
        let handle = request.params.request_state.and_then(string);
        handle.is_some_and(|handle| self.0.borrow().contains_key(&*handle))
    }

    /// Gives a parked call the answers in `request`, and relays the call again.
    pub(crate) fn resume(
        self: &Rc<Self>,
        caller: &Rc<Caller>,
        addon: &AddonName,
        request: &Request<'_>,
    ) {
        let handle = request.params.request_state.and_then(string).unwrap_or_default();
        let parked = self.0.borrow_mut().remove(&*handle);
        match parked {
            Some(Parked { mut call, .. }) if call.subject == subject_of(addon, request) => {
                call.take_answers(&request.params.all().object("inputResponses"));
                self.relay(caller, request, call);
            }
            _ => {
                let message = "`requestState` has expired, or is not this request's";
                caller.send_error(request.id, code::INVALID_PARAMS, message);
            }
        }
    }

    /// Answers `request` with the call's reply, or with its questions if those come first.
    fn relay(self: &Rc<Self>, caller: &Rc<Caller>, request: &Request<'_>, mut call: OpenCall) {
        let parked = Rc::clone(self);
        let may_ask = may_ask(request);
        let is_tool_call = request.method == "tools/call";
        let progress_token = request.params.requested_progress_token().map(str::to_owned);
        caller.answer_later(request.id, async move |caller| {
            if !may_ask {
                return as_complete(call.exchange.reply(caller).await);
            }
            match call.next_reply(caller, progress_token.as_deref()).await {
                Some(reply) if is_tool_call => repair::with_content(as_complete(reply)),
                Some(reply) => as_complete(reply),
                None => parked.park(call),
            }
        });
    }

    /// Returns what the caller is told.
    fn park(&self, call: OpenCall) -> Reply<'static> {
        let Some(handle) = unguessable() else { return lost() };
        if self.0.borrow().len() >= MAX_PARKED_CALLS {
            let message = "stockade: too many calls are waiting for answers";
            return Reply::error(code::GATEWAY_FAILED, message);
        }
        let mut result = translate::input_required(&call.questions);
        result.push("requestState", json!(handle));
        let expires = Instant::now() + ANSWER_TIMEOUT;
        self.0.borrow_mut().insert(handle, Parked { call, expires });
        Reply::result(result.to_string())
    }

    /// Cancels the calls whose callers have not come back in time.
    pub(crate) fn expire(&self, lost: Duration) {
        self.0.borrow_mut().retain(|_, parked| {
            parked.expires += lost;
            parked.expires > Instant::now()
        });
    }

    pub(crate) fn is_continued_by(&self, request: &Request<'_>) -> bool {
        let handle = request.params.request_state.and_then(string).unwrap_or_default();
        let subject = |parked: &Parked| parked.call.subject.ends_with(&request_part(request));
        self.0.borrow().get(&*handle).is_some_and(subject)
    }
}

/// A legacy result is always complete, whatever it says under the modern era's keys.
fn as_complete(reply: Reply<'static>) -> Reply<'static> {
    let Reply::Result(result) = reply else { return reply };
    Reply::result(Object::edited(&result, |result| {
        result.remove("resultType");
        result.remove("inputRequests");
    }))
}

impl OpenCall {
    /// A question that has no answer among these is put again.
    fn take_answers(&mut self, answers: &Object<'_>) {
        for (id, answer) in answers.members() {
            if self.questions.get(id).is_some() && answer.starts_with('{') {
                self.questions.remove(id);
                self.exchange.answer(id, Reply::result(answer));
            }
        }
    }

    /// Waits for the addon's reply. `None` if the addon has a question first.
    async fn next_reply(
        &mut self,
        caller: &Caller,
        progress_token: Option<&str>,
    ) -> Option<Reply<'static>> {
        while self.questions.is_empty() || self.exchange.has_unread_lines() {
            let Some(line) = self.exchange.next_line().await else { return Some(lost()) };
            match Message::parse(line.as_bytes()) {
                Ok(Message::Response(response)) => return Some(response.reply.into_owned()),
                Ok(Message::Request(Request { id, method, params, .. })) => {
                    self.questions.set(id, translate::question(&method, params.all()));
                }
                Ok(Message::Notification(notification)) => {
                    self.handle_notification(caller, &notification, progress_token);
                }
                Err(_) => {}
            }
        }
        None
    }

    fn handle_notification(
        &mut self,
        caller: &Caller,
        notification: &Notification<'_>,
        progress_token: Option<&str>,
    ) {
        match &*notification.method {
            "notifications/progress" => {
                // Each of the caller's requests has its own token.
                let Some(token) = progress_token else { return };
                let progress = translate::with_params(notification.text, |params| {
                    params.set("progressToken", token);
                });
                self.exchange.pass_to(caller, &progress);
            }
            "notifications/message" if caller.profile().log_level.is_some() => {
                self.exchange.pass_to(caller, notification.text);
            }
            "notifications/cancelled" => {
                if let Some(withdrawn) = notification.params.request_id {
                    self.questions.remove(withdrawn);
                }
            }
            _ => {}
        }
    }
}
