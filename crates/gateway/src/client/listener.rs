//! A party that wants to hear of changes: a legacy client, or a modern `subscriptions/listen`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::params::SUBSCRIPTION_ID;
use stockade_mcp::revision::Era;
use stockade_mcp::translate::with_params;
use stockade_mcp::write;
use stockade_types::AddonName;

use crate::wire::Outbox;

/// A listener that leaves more than this unread misses notifications.
const MAX_UNREAD_BYTES: usize = 1 << 20;

/// One of the lists that MCP has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    /// The list's name in methods and capabilities.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }
}

/// For each of [`List::ALL`], a number that changes when the list does.
pub(crate) type Stamps = [u64; 3];

#[derive(Default)]
pub(crate) struct Listener {
    pub(crate) outbox: Rc<Outbox>,
    /// The raw id of a modern client's `subscriptions/listen`.
    request_id: Option<String>,
    /// The stamps of the lists that the listener has. `None` where it is not to hear of a change.
    seen: [Cell<Option<u64>>; 3],
    pub(crate) subscriptions: RefCell<Vec<Subscription>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Subscription {
    pub(crate) addon: AddonName,
    /// The addon's own address for the resource.
    pub(crate) uri: String,
    /// What the client put before that address.
    pub(crate) prefix: String,
}

impl Listener {
    pub(crate) fn for_request(id: &str, outbox: Rc<Outbox>) -> Self {
        Self { outbox, request_id: Some(id.to_owned()), ..Self::default() }
    }

    pub(crate) fn era(&self) -> Era {
        if self.request_id.is_some() { Era::Modern } else { Era::Legacy }
    }

    pub(crate) fn notify(&self, method: &str, params: impl std::fmt::Display) {
        let mut message = write::notification_text(method, params);
        if let Some(id) = &self.request_id {
            message = with_params(&message, |params| {
                params.edit("_meta", |meta| meta.set(SUBSCRIPTION_ID, id));
            });
        }
        self.outbox.push_line_if_room(&message, MAX_UNREAD_BYTES);
    }

    /// Notes that the listener has this list as it is now, and is to hear when it changes.
    pub(crate) fn watch(&self, list: List, stamps: Stamps) {
        self.seen[list as usize].set(Some(stamps[list as usize]));
    }

    pub(crate) fn watches_a_list(&self) -> bool {
        self.seen.iter().any(|seen| seen.get().is_some())
    }

    /// Tells the listener which of its lists are out of date, and returns whether any is.
    pub(crate) fn announce_changes(&self, stamps: Stamps) -> bool {
        let mut has_announced = false;
        for list in List::ALL {
            let seen = &self.seen[list as usize];
            let stamp = stamps[list as usize];
            if seen.get().is_none_or(|seen| seen == stamp) {
                continue;
            }
            // A legacy client hears once, and then not until it has listed again.
            seen.set(if self.request_id.is_some() { Some(stamp) } else { None });
            self.notify(&format!("notifications/{}/list_changed", list.key()), "{}");
            has_announced = true;
        }
        has_announced
    }

    /// Passes on an addon's update, if the listener has subscribed to the resource or to a resource
    /// around it. `params` are the notification's, already masked.
    pub(crate) fn announce_update(&self, addon: &AddonName, params: &Object<'_>) {
        let Some(uri) = params.string("uri") else { return };
        let subscriptions = self.subscriptions.borrow();
        let covers = |one: &&Subscription| one.addon == *addon && is_within(&uri, &one.uri);
        if let Some(subscription) = subscriptions.iter().find(covers) {
            let mut params = params.clone();
            params.set("uri", json!(stockade_mcp::uri::join(&subscription.prefix, &uri)));
            self.notify("notifications/resources/updated", params);
        }
    }
}

fn is_within(uri: &str, outer: &str) -> bool {
    let Some(rest) = uri.strip_prefix(outer) else { return false };
    rest.is_empty() || outer.ends_with('/') || rest.starts_with(['/', '#', '?'])
}
