//! When an addon is told that its client shows apps, although the client has not said so.
//!
//! A server may word its tools by that capability, and only one wording is approved. A trial
//! declares the capability, so that is the wording with pages, which serves other clients too.

use stockade_mcp::apps::{self, AppRole};
use stockade_policy::offer::Offer;

use super::connection::Connection;
use super::state::Addon;

impl Addon {
    pub(super) fn is_told_of_apps(&self) -> bool {
        if self.shared.is_trial() || self.offering.needs_apps_declared.get() {
            return true;
        }
        // Where clients may differ, some may show apps.
        self.shared.clients.sole().is_none()
            && self.served().is_none_or(|served| served.tools.has_an_app)
    }
}

/// Whether this offer may be unapproved only because the process was not told of apps. If so, the
/// addon's later processes are told.
pub(super) fn needs_another_start(connection: &Connection, offer: &Offer) -> bool {
    let addon = &connection.addon;
    let has_an_app = addon.served().is_some_and(|served| served.tools.has_an_app);
    if !has_an_app
        || !addon.entry.pin_tools
        || apps::is_declared(&connection.channel.client_capabilities())
    {
        return false;
    }
    let Ok(Some(approved)) = addon.shared.user.store.approved_offer(&addon.entry) else {
        return false;
    };
    let is_needed = approved.tools.iter().any(|tool| AppRole::of(tool.get()).is_part_of_an_app())
        && !offer.split_by_approval(&approved).1.is_empty();
    addon.offering.needs_apps_declared.set(is_needed);
    is_needed
}
