//! The calls that wait on an addon, from their arrival to their record.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use stockade_mcp::{code, write};
use stockade_store::{Outcome, ToolId};
use tokio::time::Instant;

use super::{Addon, Crashes, PATIENCE};
use crate::client::{Client, Open};
use crate::plugin::hooks::After;
use crate::request::Request;

pub(super) struct Call {
    pub(super) caller: Open,
    /// The caller's own id and progress token, as raw JSON.
    pub(super) id: Box<str>,
    pub(super) progress_token: Option<Box<str>>,
    pub(super) deadline: Instant,
    /// The request, until there is a process to send it to.
    pub(super) unsent: Vec<u8>,
    pub(super) purpose: Purpose,
    pub(super) arrived: Instant,
}

/// What becomes of a request's result on its way back.
#[derive(Clone, Default)]
pub(crate) struct Purpose {
    /// `None` unless it calls a tool.
    pub(crate) tool: Option<Arc<ToolId>>,
    pub(crate) after: Option<After>,
    pub(crate) uri_prefix: Option<Rc<str>>,
    /// Whether the output has to be put in an object, as its schema was.
    pub(crate) has_bare_output: bool,
}

impl Addon {
    /// `client` speaks the addon's era. `swap` is a slice of the request, and what to put there.
    pub(crate) fn call(
        self: &Rc<Self>,
        client: &Rc<Client>,
        request: Request<'_>,
        swap: Option<(&str, &str)>,
        purpose: Purpose,
    ) {
        let Request { text, id, params, .. } = request;
        if let Some(why) = self.refusal().or_else(|| {
            self.shared.returns_a_mask(
                &self.server.id(),
                self.shared.rules.borrow().masks_addon(&self.server),
                request.arguments(),
            )
        }) {
            let tool = swap
                .and_then(|(_, name)| serde_json::from_str::<String>(name).ok())
                .filter(|_| purpose.tool.is_some());
            let tool = tool.map(|tool| format!("{}__{tool}", self.name()));
            self.shared.record("call_refused", &json!({ "addon": self.name(), "tool": tool }));
            return self.tell_failure(client, id, &purpose, &why);
        }
        let (own_id, now) = (self.next_id(), Instant::now());
        let (own_id_text, token) = (own_id.to_string(), params.asks_progress_by());
        let mut replacements = Vec::with_capacity(3);
        replacements.push((id, own_id_text.as_str()));
        replacements.extend(swap);
        replacements.extend(token.map(|token| (token, own_id_text.as_str())));
        let mut unsent = Vec::new();
        match &*self.ready.borrow() {
            Some(link) => link.outbox.push(|out| write::spliced(out, text, &mut replacements)),
            None => write::spliced(&mut unsent, text, &mut replacements),
        }
        self.unsent_bytes.update(|bytes| bytes + unsent.len());

        let call = Call {
            caller: Open::new(client),
            id: id.into(),
            progress_token: token.map(Into::into),
            deadline: now + self.deadlines.get().call,
            unsent,
            purpose,
            arrived: now,
        };
        self.calls.borrow_mut().insert(own_id, call);
        self.last_used.set(now);
        self.ensure_running();
    }

    /// `is_it` gets each call's client and that client's raw id.
    pub(crate) fn cancel(&self, is_it: impl Fn(&Client, &str) -> bool) {
        for call in
            self.abandon_calls(|call| is_it(&call.caller.0, &call.id), "cancelled by the client")
        {
            self.finish(call, Outcome::Cancelled, "", false);
        }
    }

    /// Passes on a line that a client can do without, should it have stopped reading.
    pub(crate) fn pass_to(&self, client: &Client, line: &str) {
        client.outbox.offer(self.shared.message_limit(), |out| write::line(out, line));
    }

    fn tell_failure(&self, client: &Client, id: &str, purpose: &Purpose, why: &str) {
        match purpose.tool {
            Some(_) => client.tool_error(id, &self.failure(why)),
            None => client.error(id, code::GATEWAY_FAILED, &self.failure(why)),
        }
    }

    pub(super) fn refusal(&self) -> Option<String> {
        if self.stop.get().is_some() {
            return Some("was changed or removed during the call".to_owned());
        }
        let unread =
            self.ready.borrow().as_ref().map_or(self.unsent_bytes.get(), |link| link.outbox.len());
        if unread > self.shared.message_limit() {
            return Some("is not reading the calls that it already has".to_owned());
        }
        let crashes = self.crashes.borrow();
        let Crashes { retry_at, cause, .. } = crashes.as_ref()?;
        let wait = retry_at.saturating_duration_since(Instant::now());
        let seconds = wait.as_secs() + 1;
        (wait > PATIENCE)
            .then(|| format!("keeps failing, and is retried in {seconds} s. It {cause}"))
    }

    /// Forgets the calls that match, tells the addon of those that it has, and returns them.
    pub(super) fn abandon_calls(&self, matches: impl Fn(&Call) -> bool, reason: &str) -> Vec<Call> {
        let mut calls = self.calls.borrow_mut();
        let abandoned = calls.extract_if(.., |_, call| matches(call)).map(|(id, call)| {
            self.unsent_bytes.update(|bytes| bytes - call.unsent.len());
            if let Some(link) = &*self.ready.borrow() {
                self.note_deserter(&call.caller.0.peer);
                let params = json!({ "requestId": id, "reason": reason });
                link.outbox
                    .push(|out| write::notification(out, "notifications/cancelled", Some(&params)));
            }
            call
        });
        abandoned.collect()
    }

    /// Calls that come after this belong to the next process.
    pub(super) fn take_calls(&self) -> Vec<Call> {
        self.ready.take();
        self.unsent_bytes.set(0);
        self.calls.take().into_values().collect()
    }

    pub(super) fn fail(&self, calls: impl IntoIterator<Item = Call>, why: &str) {
        for call in calls {
            self.tell_failure(&call.caller.0, &call.id, &call.purpose, why);
            self.finish(call, Outcome::Failed, "", false);
        }
    }

    /// `result` is what the client was sent, if anything came.
    pub(super) fn finish(&self, call: Call, outcome: Outcome, result: &str, redacted: bool) {
        let now = Instant::now();
        self.last_used.set(now);
        self.note_served(&call.caller.0.peer, now);
        let Purpose { tool, after, .. } = call.purpose;
        let took = now - call.arrived;
        tool.inspect(|tool| self.shared.record_call(tool, outcome, result.len(), took, redacted));
        after.into_iter().for_each(|after| after.notify(outcome, result, took));
    }
}
