//! Gives back the memory that a client's lists needed.
//!
//! A list needs several times its size for a moment. A client keeps a gateway for each imported
//! addon, and most of those are asked for nothing more.

use std::rc::Rc;
use std::time::Duration;

use stockade_launch::{release_free_memory, release_mapped_code};

use crate::gateway::Gateway;

/// By then the client's other lists have come, and it has read the answers.
const DELAY: Duration = Duration::from_millis(200);

pub(super) fn after_lists(gateway: &Rc<Gateway>) {
    if gateway.is_tidying_due.replace(true) {
        return;
    }
    let gateway = Rc::clone(gateway);
    tokio::task::spawn_local(async move {
        tokio::time::sleep(DELAY).await;
        gateway.is_tidying_due.set(false);
        if let Some(sole) = gateway.shared.clients.sole() {
            sole.outbox.shrink();
        }
        release_free_memory();
        // This would slow the next call a little, which only an addon's start hides.
        if gateway.extensions.catalog().addons.iter().all(|addon| addon.is_stopped()) {
            release_mapped_code();
        }
    });
}
