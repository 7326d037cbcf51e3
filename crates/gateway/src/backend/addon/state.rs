//! One addon, as the rest of the gateway sees it.

use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use stockade_mcp::message::Request;
use stockade_mcp::revision::Era;
use stockade_mcp::translate::Level;
use stockade_mcp::write;
use stockade_policy::config::EffectiveTimeouts;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::calls::{CallTable, Held, Sent};
use super::freshness::OwnRestarts;
use super::lifecycle::{Event, Lifecycle, State, Stop};
use super::link::Link;
use super::listing::{Listing, Served};
use super::recent::RecentClients;
use super::remote::RemoteMemory;
use crate::call::{Asked, Call, Ending};
use crate::client::{Caller, Tasks};
use crate::failure::{AddonFailure, Reason};
use crate::records;
use crate::shared::Shared;

pub(crate) struct Addon {
    pub(crate) entry: Arc<ServerEntry>,
    /// Changes when one of the addon's secrets is set anew.
    pub(crate) secrets_version: String,
    pub(super) shared: Rc<Shared>,
    timeouts: Cell<EffectiveTimeouts>,

    lifecycle: RefCell<Lifecycle<Rc<Link>>>,
    pub(super) calls: RefCell<CallTable<Call>>,
    /// When a call last began or ended.
    pub(super) last_used: Cell<Instant>,
    recent: RefCell<RecentClients>,
    own_restarts: OwnRestarts,
    /// It stays empty for a local addon.
    pub(super) remote: RemoteMemory,

    listing: RefCell<Listing>,
    /// What a process last said that it offers, approved or not.
    last_offer: RefCell<Option<Offer>>,
    /// The lists that a process has exited at being asked for. No later one is asked for them.
    pub(super) fatal_lists: RefCell<BTreeSet<&'static str>>,
    /// The resources that clients have subscribed to.
    pub(super) subscribed: RefCell<BTreeSet<String>>,

    /// Wakes whoever waits for the state, the listing or a deadline to change.
    pub(super) changed: Notify,
}

/// Whether an addon can take a call.
pub(crate) enum Readiness {
    Ready(Rc<Link>),
    /// The call can wait for a process.
    NotRunning,
    Unavailable(AddonFailure),
}

impl Addon {
    /// The addon does nothing until it is given to a supervisor.
    pub(crate) fn new(
        shared: &Rc<Shared>,
        entry: ServerEntry,
        timeouts: EffectiveTimeouts,
        secrets_version: String,
    ) -> Rc<Self> {
        Rc::new(Self {
            entry: Arc::new(entry),
            secrets_version,
            shared: Rc::clone(shared),
            timeouts: Cell::new(timeouts),
            lifecycle: RefCell::new(Lifecycle::new()),
            calls: RefCell::new(CallTable::new()),
            last_used: Cell::new(Instant::now()),
            recent: RefCell::default(),
            own_restarts: OwnRestarts::default(),
            remote: RemoteMemory::default(),
            listing: RefCell::new(Listing::Unread),
            last_offer: RefCell::default(),
            fatal_lists: RefCell::default(),
            subscribed: RefCell::default(),
            changed: Notify::new(),
        })
    }

    pub(crate) fn name(&self) -> &AddonName {
        &self.entry.name
    }

    pub(crate) fn timeouts(&self) -> EffectiveTimeouts {
        self.timeouts.get()
    }

    /// New timeouts need no restart.
    pub(crate) fn set_timeouts(&self, timeouts: EffectiveTimeouts) {
        if self.timeouts.replace(timeouts) != timeouts {
            self.changed.notify_waiters();
        }
    }

    // The addon's life.

    pub(super) fn state(&self) -> Ref<'_, State<Rc<Link>>> {
        Ref::map(self.lifecycle.borrow(), Lifecycle::state)
    }

    pub(super) fn on(&self, event: Event<Rc<Link>>) {
        self.lifecycle.borrow_mut().on(event);
        self.changed.notify_waiters();
    }

    pub(super) fn forget_crashes(&self) {
        self.lifecycle.borrow_mut().forget_crashes();
    }

    pub(super) fn link(&self) -> Option<Rc<Link>> {
        match &*self.state() {
            State::Running(link) => Some(Rc::clone(link)),
            _ => None,
        }
    }

    /// Whether anything needs a process to run.
    pub(super) fn is_needed(&self) -> bool {
        !self.calls.borrow().is_empty()
            || !self.subscribed.borrow().is_empty()
            || matches!(*self.listing.borrow(), Listing::Requested)
    }

    pub(crate) fn readiness(&self) -> Readiness {
        if let Some(failure) = self.lifecycle.borrow().refusal() {
            return Readiness::Unavailable(failure);
        }
        let link = self.link();
        let unread_bytes = match &link {
            Some(link) => link.channel.outbox.len(),
            None => self.calls.borrow().held_bytes(),
        };
        if unread_bytes > self.shared.max_message_bytes() {
            return Readiness::Unavailable(AddonFailure::NotReading);
        }
        link.map_or(Readiness::NotRunning, Readiness::Ready)
    }

    /// Like [`Self::readiness`], but a process that has gone stale is replaced first.
    pub(crate) fn readiness_if_fresh(&self) -> Readiness {
        let link = match self.readiness() {
            Readiness::Ready(link) => link,
            other => return other,
        };
        // A restart would end the open tasks, and new calls cannot wait for those.
        if !link.channel.tasks.is_empty() {
            return Readiness::Ready(link);
        }
        if link.restart.get().is_none() {
            let batch = self.shared.batch.get();
            let Some(restart) = link.freshness.check(batch, &self.own_restarts) else {
                return Readiness::Ready(link);
            };
            link.restart.get_or_init(|| restart);
            self.changed.notify_waiters();
        }
        if self.calls.borrow().held_bytes() > self.shared.max_message_bytes() {
            return Readiness::Unavailable(AddonFailure::NotReading);
        }
        Readiness::NotRunning
    }

    /// Wakes the supervisor if it is waiting for the open calls to end.
    fn note_call_ended(&self) {
        if matches!(&*self.state(), State::Running(link) if link.restart.get().is_some()) {
            self.changed.notify_waiters();
        }
    }

    /// Stops the addon for good, and fails its open calls.
    pub(crate) fn retire(&self, how: Stop, why: &Reason) {
        self.on(Event::Retire(how));
        let calls = self.calls.borrow_mut().take_all();
        self.fail(calls, why);
    }

    /// Waits until a retired addon's process has ended.
    pub(crate) async fn retired(&self) {
        while !matches!(*self.state(), State::Retired) {
            self.changed.notified().await;
        }
    }

    // The addon's calls.

    /// Keeps a call until a process is ready, and then hands it to `resume`.
    pub(crate) fn hold(&self, call: Call, bytes: usize, resume: impl FnOnce(Call) + 'static) {
        self.calls.borrow_mut().hold(Held { call, bytes, resume: Box::new(resume) });
        self.changed.notify_waiters();
    }

    /// Sends a request of the link's era. `own_name` replaces the name that the request asks for.
    pub(crate) fn send(
        &self,
        link: &Link,
        mut call: Call,
        request: &Request<'_>,
        own_name: Option<&str>,
    ) {
        call.set_asked(Asked::of(request, own_name));
        let id = link.channel.pending.next_id();
        let id_text = id.to_string();
        let progress_token = request.params.requested_progress_token();
        let mut replacements = Vec::with_capacity(3);
        replacements.push((request.id, id_text.as_str()));
        if let Some(token) = progress_token {
            replacements.push((token, id_text.as_str()));
        }
        if let (Some(name), Some(own_name)) = (request.params.name, own_name) {
            replacements.push((name, own_name));
        }
        link.channel.outbox.push(|out| write::spliced(out, request.text, &mut replacements));

        let now = Instant::now();
        let deadline = now + self.timeouts().call;
        let sent = Sent { call, deadline, progress_token: progress_token.map(Into::into) };
        self.calls.borrow_mut().insert(id, sent);
        self.last_used.set(now);
    }

    /// Cancels one of a caller's requests or, without an id, all. `tasks` identifies the caller.
    pub(crate) fn cancel(&self, tasks: &Rc<Tasks>, id: Option<&str>) {
        let matches = |call: &Call| {
            Rc::ptr_eq(&call.caller().tasks, tasks) && id.is_none_or(|id| id == call.id())
        };
        // Dropping a call records it as cancelled.
        drop(self.calls.borrow_mut().take_held(matches));
        drop(self.abandon(|sent| matches(&sent.call), "cancelled by the client"));
    }

    /// Takes the sent calls that match, and tells the process to stop working on them.
    pub(super) fn abandon(&self, matches: impl Fn(&Sent<Call>) -> bool, reason: &str) -> Vec<Call> {
        let Some(link) = self.link() else { return Vec::new() };
        let mut calls = Vec::new();
        for (id, call) in self.calls.borrow_mut().take_sent(matches) {
            if !super::tasks::cancel(&link.channel, id) {
                link.channel.cancel(id, Some(reason));
            }
            self.last_used.set(Instant::now());
            self.recent.borrow_mut().note_abandoned(call.caller().client.id, Instant::now());
            self.note_call_ended();
            calls.push(call);
        }
        calls
    }

    /// Takes the call that the process has answered under this id.
    pub(super) fn take_answered(&self, id: u64) -> Option<Call> {
        let call = self.calls.borrow_mut().remove(id)?;
        let now = Instant::now();
        self.last_used.set(now);
        self.recent.borrow_mut().note_served(call.caller().client.id, now);
        self.note_call_ended();
        Some(call)
    }

    pub(super) fn fail(&self, calls: Vec<Call>, why: &Reason) {
        for call in calls {
            call.end(Ending::AddonFailed(self.name(), why));
        }
    }

    /// The caller that a message is for, where the message names no call. `None` unless all the
    /// work that the addon may be doing is for one client.
    pub(super) fn addressee(&self) -> Option<Rc<Caller>> {
        if let Some(sole) = self.shared.clients.sole_session() {
            return Some(Rc::clone(sole));
        }
        let calls = self.calls.borrow();
        let mut sent = calls.sent_newest_first();
        let newest = sent.next()?;
        let client = newest.caller().client.id;
        let works_for_another = sent.any(|call| call.caller().client.id != client)
            || self.recent.borrow().include_another(client, newest.started());
        if works_for_another { None } else { Some(Rc::clone(newest.caller())) }
    }

    // What the addon offers.

    /// What is known of the offer without starting the addon.
    pub(crate) fn listing(&self) -> Listing {
        if matches!(*self.listing.borrow(), Listing::Unread) {
            self.listing.replace(Listing::from_saved_offer(&self.shared, &self.entry));
        }
        self.listing.borrow().clone()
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
        self.listing.replace(Listing::Requested);
        self.changed.notify_waiters();
        Listing::Requested
    }

    /// Has an addon that is not running started and asked, even if it has a saved offer.
    pub(crate) fn request_start(&self) {
        if self.link().is_none() {
            self.listing.replace(Listing::Requested);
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
        let has_failed = matches!(*self.listing.borrow(), Listing::Failed(_));
        if has_failed && !matches!(self.readiness(), Readiness::Unavailable(_)) {
            self.listing.replace(Listing::Unread);
        }
    }

    pub(crate) fn last_offer(&self) -> Option<Offer> {
        self.last_offer.borrow().clone()
    }

    /// Serves the approved part of what the process has said that it offers.
    pub(super) fn accept_offer(&self, offer: Offer) {
        let listing = Listing::from_process(&self.shared, &self.entry, &offer);
        if let Some(unapproved) = listing.unapproved()
            && self.listing.borrow().unapproved() != Some(unapproved)
        {
            self.shared.warn(format!("addon `{}` {unapproved}", self.name()));
            self.shared.records.event(&records::Event::Withheld { addon: self.name() });
        }
        self.last_offer.replace(Some(offer));
        self.set_listing(listing);
    }

    /// Tells those who wait for the listing that the process has failed.
    pub(super) fn fail_listing(&self, failure: AddonFailure) {
        if matches!(*self.listing.borrow(), Listing::Requested) {
            self.set_listing(Listing::Failed(failure));
        }
    }

    fn set_listing(&self, listing: Listing) {
        self.listing.replace(listing);
        self.changed.notify_waiters();
        self.shared.clients.lists_changed.notify_one();
    }

    /// Works out afresh what is served, after a change of the rules, of an approval or of a login.
    pub(crate) fn refresh(&self) {
        if let Some(offer) = self.last_offer.take() {
            self.accept_offer(offer);
        } else if !matches!(*self.listing.borrow(), Listing::Requested) {
            self.listing.replace(Listing::Unread);
        }
        // The user may have logged in, so a remote addon is tried again at once.
        if self.entry.transport.is_remote() {
            self.forget_crashes();
            self.on(Event::BackoffEnded);
        }
    }

    // What clients have asked the addon to report.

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
        let level = match self.shared.clients.sole_session() {
            Some(sole) => sole.client.chosen_level.get(),
            None => Some(Level::LOWEST),
        };
        if let (Some(link), Some(level)) = (self.link(), level) {
            link.set_log_level(level);
        }
    }

    pub(crate) fn announce_roots_changed(&self) {
        if let Some(link) = self.link()
            && link.era == Era::Legacy
        {
            link.channel.notify("notifications/roots/list_changed");
        }
    }
}
