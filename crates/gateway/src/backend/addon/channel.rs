//! The way into one process of an addon, and the gateway's own requests on it.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};
use stockade_launch::Denials;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{apps, code, translate, write};
use stockade_policy::server::ServerEntry;
use stockade_redact::Redactor;
use tokio::sync::oneshot;

use super::roots::Roots;
use super::state::Addon;
use super::tasks::AddonTasks;
use super::unaddressed::Unawaited;
use crate::call::questions::usable_capabilities;
use crate::shared::Shared;
use crate::wire::{Outbox, Pending};

pub(super) struct Channel {
    pub(super) outbox: Outbox,
    /// Makes the ids of the clients' calls too, so that the addon sees only the gateway's ids.
    pub(super) pending: Pending,
    pub(super) unawaited: Unawaited,
    pub(super) tasks: AddonTasks,
    pub(super) roots: Roots,
    pub(super) denials: Denials,
    /// Knows the secrets that the process was given.
    pub(super) redactor: Redactor,
    /// Whether the addon is told that its client shows apps, whatever the client has said.
    is_told_of_apps: bool,
    shared: Rc<Shared>,
    entry: Arc<ServerEntry>,
}

impl Channel {
    pub(super) fn new(addon: &Addon, denials: Denials, redactor: Redactor) -> Self {
        Self {
            outbox: Outbox::default(),
            pending: Pending::default(),
            unawaited: Unawaited::default(),
            tasks: AddonTasks::default(),
            roots: Roots::default(),
            denials,
            redactor,
            is_told_of_apps: addon.is_told_of_apps(),
            shared: Rc::clone(&addon.shared),
            entry: Arc::clone(&addon.entry),
        }
    }

    /// The client's capabilities, as the gateway's own requests state them. Where clients may
    /// differ, the addon is told of all, and a question that its client cannot take is refused.
    pub(super) fn client_capabilities(&self) -> Value {
        let mut capabilities = match self.shared.clients.sole_profile() {
            Some(sole) => usable_capabilities(&self.entry, &sole.capabilities),
            None => {
                let roots = json!({ "listChanged": true });
                let elicitation = json!({ "form": {}, "url": {} });
                let all = json!({ "roots": roots, "sampling": {}, "elicitation": elicitation });
                usable_capabilities(&self.entry, &all)
            }
        };
        if self.is_told_of_apps {
            apps::declare(&mut capabilities);
        }
        capabilities
    }

    /// Sends a request whose reply is not waited for, and returns the request's id.
    pub(super) fn send(&self, era: Era, method: &str, params: &Value) -> u64 {
        self.unawaited.note_sent(self.pending.last_id());
        self.write_request(era, method, params)
    }

    /// Sends a request. Returns its id, and where its reply will arrive.
    pub(super) fn begin_request(
        &self,
        era: Era,
        method: &str,
        params: &Value,
    ) -> (u64, oneshot::Receiver<Reply<'static>>) {
        let id = self.write_request(era, method, params);
        (id, self.pending.expect(id))
    }

    fn write_request(&self, era: Era, method: &str, params: &Value) -> u64 {
        let id = self.pending.next_id();
        let mut request = write::request_text(id, method, params);
        if era == Era::Modern {
            request = translate::request_for_modern(&request, &self.client_capabilities(), None);
        }
        self.outbox.push_line(&request);
        id
    }

    /// Sends a request and waits for its reply, which is not masked.
    pub(super) async fn request(&self, era: Era, method: &str, params: &Value) -> Reply<'static> {
        let (_, reply) = self.begin_request(era, method, params);
        reply.await.unwrap_or_else(|error| Reply::error(code::GATEWAY_FAILED, error))
    }

    pub(super) fn notify(&self, method: &str) {
        self.unawaited.note_sent(self.pending.last_id());
        self.outbox.push(|out| write::bare_notification(out, method));
    }

    pub(super) fn cancel(&self, id: u64, reason: Option<&str>) {
        let mut params = json!({ "requestId": id });
        if let Some(reason) = reason {
            params["reason"] = reason.into();
        }
        self.unawaited.note_sent(self.pending.last_id());
        self.outbox.push_line(&write::notification_text("notifications/cancelled", params));
    }
}
