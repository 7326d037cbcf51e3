//! A modern client's request to a legacy addon. When that asks something, its call is parked, and
//! the client is told to come back with the answer and a handle.

use std::rc::Rc;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::message::{self, Body, Message};
use stockade_mcp::revision::Era;
use stockade_mcp::{code, translate};
use tokio::time::Instant;

use super::{Exchange, lost};
use crate::addon::{Addon, HUMAN_PATIENCE, Purpose};
use crate::client::{Client, error_json};
use crate::gateway::Gateway;
use crate::peer::Reply;
use crate::request::Request;

const MOST_PARKED: usize = 1000;

pub(crate) struct Parked {
    exchange: Exchange,
    /// The request that a handle is good for.
    target: String,
    /// What the addon has asked, by the raw ids of its requests.
    questions: Object<'static>,
    pub(crate) expires: Instant,
}

impl Gateway {
    /// `line` is the request as the addon is to get it.
    pub(super) fn call_legacy(
        self: &Rc<Self>,
        addon: &Rc<Addon>,
        client: &Rc<Client>,
        request: Request<'_>,
        line: &str,
        purpose: Purpose,
    ) {
        let named = request
            .params
            .name
            .or(request.params.uri)
            .and_then(message::string)
            .unwrap_or_default();
        let target = format!("{} {} {named}", addon.name(), request.method);
        let call = match request.params.request_state.and_then(message::string) {
            None => {
                let exchange = Exchange::start((addon, Era::Legacy), client, line, purpose);
                Parked { exchange, target, questions: Object::default(), expires: Instant::now() }
            }
            Some(handle) => match self
                .parked
                .borrow_mut()
                .remove(&*handle)
                .filter(|parked| parked.target == target)
            {
                Some(parked) => parked.answered_by(request),
                None => {
                    return client.error(
                        request.id,
                        code::INVALID_PARAMS,
                        "`requestState` has expired, or is not this request's",
                    );
                }
            },
        };
        let may_ask = matches!(request.method, "tools/call" | "prompts/get" | "resources/read");
        let (gateway, token) =
            (Rc::clone(self), request.params.asks_progress_by().map(str::to_owned));
        client.answer_later(request.id, |client, id| async move {
            let mut call = call;
            let reply = match may_ask {
                true => call.carry_on(&client, token.as_deref()).await,
                false => Some(call.exchange.reply(&client).await),
            };
            let reply = reply.map_or_else(|| gateway.park(call), |reply| reply.map(as_final));
            client.respond(&id, reply.as_deref().map_err(String::as_str));
        });
    }

    /// Returns what the client is told.
    fn park(&self, call: Parked) -> Reply {
        let (handle, mut parked) =
            (crate::unguessable().ok_or_else(lost)?, self.parked.borrow_mut());
        if parked.len() >= MOST_PARKED {
            return Err(error_json(
                code::GATEWAY_FAILED,
                "stockade: too many calls are waiting for answers",
            ));
        }
        let interim = format!(
            r#"{{"resultType":"input_required","inputRequests":{},"requestState":"{handle}"}}"#,
            call.questions
        );
        parked.insert(handle, Parked { expires: Instant::now() + HUMAN_PATIENCE, ..call });
        Ok(interim)
    }
}

/// A legacy addon must not ask in the modern way, which would pass unvetted.
fn as_final(result: String) -> String {
    Object::edited(&result, |result| {
        result.retain(|key| !(matches!(key, "resultType" | "inputRequests")))
    })
}

impl Parked {
    /// A question that has no answer among these is put again.
    fn answered_by(mut self, request: Request<'_>) -> Self {
        let params = request.parameters();
        for (id, answer) in params
            .get("inputResponses")
            .and_then(|json| Object::parse(json).ok())
            .unwrap_or_default()
            .members()
        {
            if self.questions.get(id).is_some() && answer.starts_with('{') {
                self.questions.remove(id);
                self.exchange.stand_in.peer.replied(id, Ok(answer.to_owned()));
            }
        }
        self
    }

    /// Until the addon replies. `None` if it has a question first.
    async fn carry_on(&mut self, client: &Client, token: Option<&str>) -> Option<Reply> {
        while self.questions.members().next().is_none() || !self.exchange.unread.is_empty() {
            let Some(line) = self.exchange.next_line().await else { return Some(Err(lost())) };
            let Ok(Message { body, .. }) = Message::parse(line.as_bytes()) else { continue };
            match body {
                Body::Response { outcome, .. } => {
                    return Some(outcome.map(Into::into).map_err(Into::into));
                }
                Body::Request { id, method, .. } => {
                    let params = Object::parse(&line)
                        .unwrap_or_default()
                        .get("params")
                        .unwrap_or("{}")
                        .to_owned();
                    self.questions
                        .set(id, format!(r#"{{"method":{},"params":{params}}}"#, json!(method)));
                }
                Body::Notification { method, params } => match (&*method, token, params.request_id)
                {
                    // Each round has a token of its own.
                    ("notifications/progress", Some(token), _) => {
                        self.exchange.addon.pass_to(
                            client,
                            &translate::with_params(&line, |params| {
                                params.set("progressToken", token)
                            }),
                        );
                    }
                    ("notifications/message", ..) if client.stated().log_level.is_some() => {
                        self.exchange.addon.pass_to(client, &line)
                    }
                    ("notifications/cancelled", _, Some(id)) => self.questions.remove(id),
                    _ => {}
                },
            }
        }
        None
    }
}
