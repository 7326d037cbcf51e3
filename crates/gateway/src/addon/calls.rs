//! The calls that wait on an addon, from their arrival to their record.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use stockade_mcp::message::Params;
use stockade_mcp::write;
use stockade_policy::redact::{MARKER, rules_masked_in};
use stockade_store::{CallRecord, Outcome, ToolId};
use tokio::time::Instant;

use super::tools::Route;
use super::{Addon, Crashes, PATIENCE};
use crate::client::{Client, Open};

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
}

impl Addon {
    /// Forwards a `tools/call`. `id` and `params` are slices of `text`.
    pub(crate) fn call(
        self: &Rc<Self>,
        client: &Rc<Client>,
        (text, id, params): (&str, &str, &Params<'_>),
        route: &Route,
    ) {
        if let Some(why) = self.refusal().or_else(|| self.returns_a_mask(params.arguments?)) {
            self.shared.record("call_refused", &json!({ "addon": self.name() }));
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
        };
        self.calls.borrow_mut().insert(own_id, call);
        self.last_used.set(now);
        self.ensure_running();
    }

    pub(crate) fn cancel(&self, client: &Rc<Client>, id: &str) {
        let is_it = |call: &Call| Rc::ptr_eq(&call.caller.0, client) && *call.id == *id;
        for call in self.abandon_calls(is_it, "cancelled by the client") {
            self.finish(&call, Outcome::Cancelled, 0, false);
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

    /// A model that has read a masked file could save it back, masks and all.
    fn returns_a_mask(&self, arguments: &RawValue) -> Option<String> {
        let mut rules = rules_masked_in(arguments.get()).into_iter();
        let rule = rules.find(|rule| self.shared.host.store.was_masked(self.name(), rule))?;
        self.shared.rules.borrow().redacts(&self.server).then(|| {
            format!(
                "was not called: the arguments hold {MARKER}{rule}], which Stockade put in place of a \
                 secret in this addon's output. Saving it would destroy the real value. Change only \
                 the text around it, or ask the user to make this edit"
            )
        })
    }

    /// Remembers the rules in output that was just masked, before the client can see it.
    pub(super) fn note_masks(&self, masked: &str) {
        let store = &self.shared.host.store;
        for rule in rules_masked_in(masked).iter().filter(|_| self.shared.keeps_records).take(64) {
            if !store.was_masked(self.name(), rule)
                && let Err(error) = store.note_masked(self.name(), rule)
            {
                (self.shared.warn)(&stockade_policy::explain(&error));
            }
        }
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
            self.finish(&call, Outcome::Failed, 0, false);
        }
    }

    pub(super) fn finish(&self, call: &Call, outcome: Outcome, bytes: usize, redacted: bool) {
        let now = Instant::now();
        self.last_used.set(now);
        if let Some(recorder) = &*self.shared.recorder.borrow() {
            let (tool, took, metered) =
                (Arc::clone(&call.tool), now - call.arrived, self.shared.meters.get());
            recorder.call(CallRecord { tool, outcome, bytes, took, redacted, metered });
        }
    }
}
