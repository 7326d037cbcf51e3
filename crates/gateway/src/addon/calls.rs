//! The calls that wait on an addon, from their arrival to their record.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use stockade_mcp::write;
use stockade_store::{Outcome, ToolId};
use tokio::time::Instant;

use super::{Addon, Crashes, PATIENCE};
use crate::client::{Client, Open};
use crate::plugin::hooks::After;
use crate::route::Request;
use crate::table::Route;

pub(super) struct Call {
    pub(super) caller: Open,
    /// The caller's own id and progress token, as raw JSON.
    pub(super) id: Box<str>,
    pub(super) progress_token: Option<Box<str>>,
    pub(super) deadline: Instant,
    /// The request, until there is a process to send it to.
    pub(super) unsent: Vec<u8>,
    tool: Arc<ToolId>,
    arrived: Instant,
    after: Option<After>,
}

impl Addon {
    pub(crate) fn call(
        self: &Rc<Self>,
        client: &Rc<Client>,
        request: Request<'_>,
        route: &Route,
        after: Option<After>,
    ) {
        let Request { text, id, params } = request;
        if let Some(why) =
            self.refusal().or_else(|| self.shared.returns_a_mask(&self.server, request.arguments()))
        {
            self.shared
                .record("call_refused", &json!({ "addon": self.name(), "tool": route.full_name }));
            return client.outbox.push(|out| write::tool_error(out, id, &self.failure(&why)));
        }
        let (own_id, now) = (self.next_id(), Instant::now());
        let own_id_text = own_id.to_string();
        let token = params.meta.as_ref().and_then(|meta| meta.progress_token).map(RawValue::get);
        let mut replacements = Vec::with_capacity(3);
        replacements.push((id, own_id_text.as_str()));
        replacements.extend(params.name.map(|name| (name.get(), route.raw_name.as_str())));
        replacements.extend(token.map(|token| (token, own_id_text.as_str())));
        let mut unsent = Vec::new();
        match &*self.ready.borrow() {
            Some(outbox) => outbox.push(|out| write::spliced(out, text, &mut replacements)),
            None => write::spliced(&mut unsent, text, &mut replacements),
        }
        self.unsent_bytes.update(|bytes| bytes + unsent.len());

        let call = Call {
            caller: Open::new(client),
            id: id.into(),
            progress_token: token.map(Into::into),
            deadline: now + self.deadlines.get().call,
            unsent,
            tool: Arc::clone(&route.tool),
            arrived: now,
            after,
        };
        self.calls.borrow_mut().insert(own_id, call);
        self.last_used.set(now);
        self.ensure_running();
    }

    pub(crate) fn cancel(&self, client: &Rc<Client>, id: &str) {
        let is_it = |call: &Call| Rc::ptr_eq(&call.caller.0, client) && *call.id == *id;
        for call in self.abandon_calls(is_it, "cancelled by the client") {
            self.finish(call, Outcome::Cancelled, "", false);
        }
    }

    pub(super) fn refusal(&self) -> Option<String> {
        let unread =
            self.ready.borrow().as_ref().map_or(self.unsent_bytes.get(), |outbox| outbox.len());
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
            if let Some(outbox) = &*self.ready.borrow() {
                let params = json!({ "requestId": id, "reason": reason });
                outbox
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
            call.caller.0.outbox.push(|out| write::tool_error(out, &call.id, &self.failure(why)));
            self.finish(call, Outcome::Failed, "", false);
        }
    }

    /// `result` is what the client was sent, if anything came.
    pub(super) fn finish(&self, call: Call, outcome: Outcome, result: &str, redacted: bool) {
        let now = Instant::now();
        self.last_used.set(now);
        self.shared.record_call(&call.tool, outcome, result.len(), now - call.arrived, redacted);
        call.after.into_iter().for_each(|after| after.notify(outcome, result, now - call.arrived));
    }
}
