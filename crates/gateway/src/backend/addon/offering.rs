//! What the gateway knows of one addon's offer, and how it comes to know more.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use stockade_policy::offer::Offer;
use stockade_store::Habit;
use tokio::time::Instant;

use super::lifecycle::{Event, State};
use super::listing::{Listing, Served};
use super::resources::KnownList;
use super::state::{Addon, Readiness};
use crate::failure::AddonFailure;
use crate::records;

#[derive(Default)]
pub(super) struct Offering {
    listing: RefCell<Listing>,
    first_awaited: OnceCell<Instant>,
    /// What a process last said that it offers, approved or not.
    last_offer: RefCell<Option<Offer>>,
    pub(super) resource_lists: [KnownList; 2],
    /// The lists that a process has exited at being asked for. No later one is asked for them.
    pub(super) fatal_lists: RefCell<BTreeSet<&'static str>>,
    /// Whether the definitions are as approved only if the addon is told that its client shows apps.
    pub(super) needs_apps_declared: Cell<bool>,
}

impl Offering {
    /// Whether somebody waits for a list that only a process can give.
    pub(super) fn needs_process(&self) -> bool {
        matches!(*self.listing.borrow(), Listing::Requested)
            || self.resource_lists.iter().any(KnownList::needs_process)
    }
}

impl Addon {
    /// What is known of the offer without starting the addon.
    pub(crate) fn listing(&self) -> Listing {
        if matches!(*self.offering.listing.borrow(), Listing::Unread) {
            self.offering.listing.replace(Listing::from_saved_offer(
                &self.shared,
                &self.entry,
                self.wanted_era(),
            ));
        }
        self.offering.listing.borrow().clone()
    }

    pub(crate) fn served(&self) -> Option<Rc<Served>> {
        self.listing().served().cloned()
    }

    /// Like [`Self::listing`], but an addon that has no saved offer is started and asked.
    pub(crate) fn request_listing(&self) -> Listing {
        let listing = self.listing();
        if !matches!(listing, Listing::NotSaved) {
            return listing;
        }
        self.offering.listing.replace(Listing::Requested);
        self.changed.notify_waiters();
        Listing::Requested
    }

    /// When a client first had to wait for the addon's listing, which is now if none has yet.
    pub(crate) fn first_awaited(&self) -> Instant {
        *self.offering.first_awaited.get_or_init(Instant::now)
    }

    /// Has an addon that is not running started and asked, even if it has a saved offer.
    pub(crate) fn request_start(&self) {
        if self.link().is_none() {
            self.offering.listing.replace(Listing::Requested);
            self.changed.notify_waiters();
        }
    }

    /// Waits until the addon has said what it offers, has failed to, or is retired.
    pub(crate) async fn wait_for_listing(&self) -> Listing {
        loop {
            let listing = self.request_listing();
            let is_retired = matches!(*self.state(), State::Retiring(_) | State::Retired);
            if is_retired || !matches!(listing, Listing::Requested) {
                return listing;
            }
            self.changed.notified().await;
        }
    }

    /// Gives an addon that failed to list another try, once its back-off allows.
    pub(crate) fn retry_listing(&self) {
        let has_failed = matches!(*self.offering.listing.borrow(), Listing::Failed(_));
        if !has_failed
            || matches!(self.readiness(), Readiness::Unavailable(_))
            || self.pause().is_some()
        {
            return;
        }
        match self.last_offer() {
            // A running process is not asked again, and it was only the saving that failed.
            Some(offer) if self.link().is_some() => self.accept_offer(offer),
            _ => drop(self.offering.listing.replace(Listing::Unread)),
        }
    }

    /// Retries a listing that has failed for a passing reason, so that clients hear of the tools.
    pub(crate) fn retry_after_passing_failure(&self) {
        if matches!(&*self.offering.listing.borrow(), Listing::Failed(failure) if failure.is_passing())
        {
            self.retry_listing();
            self.shared.clients.lists_changed.notify_one();
        }
    }

    pub(crate) fn last_offer(&self) -> Option<Offer> {
        self.offering.last_offer.borrow().clone()
    }

    /// Serves the approved part of what the process has said that it offers.
    pub(super) fn accept_offer(&self, offer: Offer) {
        let listing = Listing::from_process(&self.shared, &self.entry, &offer);
        if let Some(unapproved) = listing.unapproved()
            && self.offering.listing.borrow().unapproved() != Some(unapproved)
        {
            self.shared.warn(format!("addon `{}` {unapproved}", self.name()));
            self.shared
                .records
                .event(self.identity(), &records::Event::Withheld { addon: self.name() });
        }
        if self.offering.first_awaited.get().is_some() {
            self.shared.user.store.note_habit(self.name(), Habit::ListsLate, false);
        }
        self.offering.last_offer.replace(Some(offer));
        self.set_listing(listing);
    }

    /// Tells those who wait for the listing that the process has failed.
    pub(super) fn fail_listing(&self, failure: AddonFailure) {
        if matches!(*self.offering.listing.borrow(), Listing::Requested) {
            self.set_listing(Listing::Failed(failure));
        }
    }

    fn set_listing(&self, listing: Listing) {
        self.offering.listing.replace(listing);
        self.changed.notify_waiters();
        self.shared.clients.lists_changed.notify_one();
    }

    /// Works out afresh what is served, after a change of the rules, of an approval or of a login.
    pub(crate) fn refresh(&self) {
        if let Some(twin) = self.twin.get() {
            twin.refresh();
        }
        if let Some(offer) = self.offering.last_offer.take() {
            self.accept_offer(offer);
        } else if !matches!(*self.offering.listing.borrow(), Listing::Requested) {
            self.offering.listing.replace(Listing::Unread);
        }
        // The user may have logged in, so a remote addon is tried again at once.
        if self.entry.transport.is_remote() {
            self.forget_crashes();
            self.on(Event::BackoffEnded);
        }
    }
}
