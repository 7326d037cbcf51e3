//! The background work of a gateway that serves: following the rules, and announcing changes.

use stockade_mcp::revision::Era;
use tokio::time::{Instant, timeout_at};

use super::lists::stamps;
use super::subscriptions;
use crate::clock::Step;
use crate::gateway::Gateway;

/// Never returns.
pub(crate) async fn keep_watch(gateway: &Gateway) {
    let clients = &gateway.shared.clients;
    loop {
        let step = Step::new(Instant::now(), gateway.extensions.begin_poll_interval());
        let lists_may_have_changed =
            timeout_at(step.due, clients.lists_changed.notified()).await.is_ok();
        gateway.extensions.follow_all_rules();
        subscriptions::update_addons(gateway);
        gateway.pipeline.tasks.expire();
        gateway.pipeline.expire_parked_calls(step.lost_time(Instant::now()).unwrap_or_default());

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
