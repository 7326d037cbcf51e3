//! Someone who wants to hear of changes: a legacy client, or a modern one's `subscriptions/listen`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::message::SUBSCRIPTION_ID;
use stockade_mcp::translate::with_params;
use stockade_mcp::write;

use crate::outbox::Outbox;

pub(crate) const LISTS: [&str; 3] = ["tools", "prompts", "resources"];
/// Past this, a listener that does not read misses notifications.
pub(crate) const MOST_UNREAD_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Listener {
    pub(crate) outbox: Rc<Outbox>,
    /// The raw id of a modern client's request.
    pub(crate) tag: Option<String>,
    /// For each of [`LISTS`], the stamp of the one that it has, if it is to hear of a change.
    pub(crate) seen: [Cell<Option<u64>>; 3],
    pub(crate) subscriptions: RefCell<Vec<Subscription>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Subscription {
    pub(crate) addon: String,
    /// The addon's own address, and what the client put before it.
    pub(crate) uri: String,
    pub(crate) prefix: String,
}

impl Listener {
    pub(crate) fn tell(&self, method: &str, params: &str) {
        let mut message =
            format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json!(method));
        if let Some(tag) = &self.tag {
            message = with_params(&message, |params| {
                params.edit("_meta", |meta| meta.set(SUBSCRIPTION_ID, tag))
            });
        }
        self.outbox.offer(MOST_UNREAD_BYTES, |out| write::line(out, &message));
    }

    /// A legacy client hears once, and then not until it has listed again.
    pub(crate) fn compare(&self, stamps: [u64; 3]) {
        for ((list, seen), stamp) in LISTS.iter().zip(&self.seen).zip(stamps) {
            if seen.get().is_some_and(|seen| seen != stamp) {
                seen.set(self.tag.as_ref().map(|_| stamp));
                self.tell(&format!("notifications/{list}/list_changed"), "{}");
            }
        }
    }

    /// `params` are an addon's own. They may name something inside a subscribed resource.
    pub(crate) fn resource_updated(&self, addon: &str, params: &Object<'_>) {
        let Some(uri) = params.string("uri") else { return };
        let is_within = |outer: &str| {
            uri.strip_prefix(outer).is_some_and(|rest| {
                rest.is_empty() || outer.ends_with('/') || rest.starts_with(['/', '#', '?'])
            })
        };
        if let Some(own) =
            self.subscriptions.borrow().iter().find(|own| own.addon == addon && is_within(&own.uri))
        {
            let mut params = params.clone();
            params.set("uri", json!(format!("{}{uri}", own.prefix)));
            self.tell("notifications/resources/updated", &params.to_string());
        }
    }
}
