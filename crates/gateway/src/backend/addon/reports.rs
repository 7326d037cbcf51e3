//! What clients have asked an addon to report: updates of its resources, and its log.

use std::collections::BTreeSet;

use stockade_mcp::translate::Level;

use super::state::Addon;

impl Addon {
    /// Whether the addon is not kept running for its subscriptions yet.
    pub(crate) fn is_dormant(&self) -> bool {
        !self.was_used.get()
    }

    /// Sets the resources whose updates are wanted. The addon keeps running while there are any.
    pub(crate) fn set_subscriptions(&self, uris: BTreeSet<String>) {
        if let Some(link) = self.link()
            && *link.subscribed.borrow() != uris
        {
            link.subscribe(&uris);
        }
        if self.subscribed.replace(uris) != *self.subscribed.borrow() {
            self.changed.notify_waiters();
        }
    }

    /// Notes a subscription that a client's own request is about to make, so it is not made twice.
    pub(crate) fn note_subscribed(&self, uri: &str) {
        if let Some(link) = self.link() {
            link.subscribed.borrow_mut().insert(uri.to_owned());
        }
    }

    /// Where clients may want different levels, the addon logs all, and the gateway filters.
    pub(crate) fn update_log_level(&self) {
        if let Some(twin) = self.twin.get() {
            twin.update_log_level();
        }
        let level = match self.shared.clients.sole_session() {
            Some(sole) => sole.client.chosen_level.get(),
            None => Some(Level::LOWEST),
        };
        if let (Some(link), Some(level)) = (self.link(), level) {
            link.set_log_level(level);
        }
    }
}
