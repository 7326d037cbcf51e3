//! The background work of a gateway that serves: following the rules, and announcing changes.

use std::time::Duration;

use tokio::time::timeout;

use super::lists::stamps;
use super::subscriptions;
use crate::gateway::Gateway;

/// An edited config has to be noticed even while no message comes.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Never returns.
pub(crate) async fn keep_watch(gateway: &Gateway) {
    let clients = &gateway.shared.clients;
    loop {
        let lists_may_have_changed =
            timeout(POLL_INTERVAL, clients.lists_changed.notified()).await.is_ok();
        gateway.extensions.follow_all_rules();
        subscriptions::update_addons(gateway);
        gateway.pipeline.expire_parked_calls();
        gateway.pipeline.tasks.expire();

        // Working out the stamps starts addons that have no saved offer, so it needs a reason.
        let listeners = clients.listeners();
        if lists_may_have_changed && listeners.iter().any(|listener| listener.watches_a_list()) {
            let stamps = stamps(gateway);
            for listener in listeners {
                listener.announce_changes(stamps);
            }
        }
    }
}
