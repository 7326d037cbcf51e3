//! The background work of a gateway that serves: following the rules, and announcing changes.

use std::time::Duration;

use stockade_mcp::revision::Era;
use tokio::time::{Instant, timeout};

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

        if lists_may_have_changed {
            announce_changes(gateway, Era::Legacy);
            announce_changes(gateway, Era::Modern);
        }
    }
}

fn announce_changes(gateway: &Gateway, era: Era) {
    let mut listeners = gateway.shared.clients.listeners();
    listeners.retain(|listener| listener.era() == era && listener.watches_a_list());
    // Working out the stamps starts addons that have no saved offer, so it needs a reason.
    if listeners.is_empty() {
        return;
    }
    let stamps = stamps(gateway, era);
    for listener in listeners {
        if listener.announce_changes(stamps) {
            gateway.shared.clients.announced_at.set(Some(Instant::now()));
        }
    }
}
