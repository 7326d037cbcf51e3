//! One addon, as the rest of the gateway sees it.

use std::cell::{Cell, OnceCell, Ref, RefCell};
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
use super::resources::KnownList;
use super::roots;
use crate::call::{Asked, Call, Ending};
use crate::client::{Caller, ClientId, Profile, Tasks};
use crate::failure::{AddonFailure, Reason};
use crate::records;
use crate::shared::Shared;

pub(crate) struct Addon {
    pub(crate) entry: Arc<ServerEntry>,
    /// Changes when one of the addon's secrets is set anew.
    pub(crate) secrets_version: String,
    pub(super) shared: Rc<Shared>,
    timeouts: Cell<EffectiveTimeouts>,
    pub(super) twin: OnceCell<Rc<Self>>,
    /// Of a twin: the era that it is for.
    pub(super) twins_era: Option<Era>,

    lifecycle: RefCell<Lifecycle<Rc<Link>>>,
    pub(super) calls: RefCell<CallTable<Call>>,
    /// When a call last began or ended.
    pub(super) last_used: Cell<Instant>,
    /// Whether a client has wanted more of the addon than what it asks of every server at its start.
    pub(super) was_used: Cell<bool>,
    /// Whether its definitions are as approved only if it is told that its client shows apps.
    pub(super) needs_apps_declared: Cell<bool>,
    recent: RefCell<RecentClients>,
    own_restarts: OwnRestarts,
    /// It stays empty for a local addon.
    pub(super) remote: RemoteMemory,
    /// Why the addon takes no new call, while the rules for it are unknown.
    pub(super) pause: RefCell<Option<Reason>>,

    listing: RefCell<Listing>,
    first_awaited: OnceCell<Instant>,
    pub(super) resource_lists: [KnownList; 2],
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
        Rc::new(Self::stopped(shared, Arc::new(entry), timeouts, secrets_version))
    }

    pub(super) fn copy_for(&self, era: Era) -> Self {
        let entry = Arc::clone(&self.entry);
        let copy =
            Self::stopped(&self.shared, entry, self.timeouts(), self.secrets_version.clone());
        Self { twins_era: Some(era), ..copy }
    }

    fn stopped(
        shared: &Rc<Shared>,
        entry: Arc<ServerEntry>,
        timeouts: EffectiveTimeouts,
        secrets_version: String,
    ) -> Self {
        Self {
            entry,
            twin: OnceCell::new(),
            twins_era: None,
            was_used: Cell::new(false),
            needs_apps_declared: Cell::new(false),
            first_awaited: OnceCell::new(),
            resource_lists: Default::default(),
            secrets_version,
            shared: Rc::clone(shared),
            timeouts: Cell::new(timeouts),
            lifecycle: RefCell::new(Lifecycle::new()),
            calls: RefCell::new(CallTable::new()),
            last_used: Cell::new(Instant::now()),
            recent: RefCell::default(),
            own_restarts: OwnRestarts::default(),
            remote: RemoteMemory::default(),
            pause: RefCell::default(),
            listing: RefCell::new(Listing::Unread),
            last_offer: RefCell::default(),
            fatal_lists: RefCell::default(),
            subscribed: RefCell::default(),
            changed: Notify::new(),
        }
    }

    pub(crate) fn name(&self) -> &AddonName {
        &self.entry.name
    }

    pub(crate) fn timeouts(&self) -> EffectiveTimeouts {
        self.timeouts.get()
    }

    /// New timeouts need no restart.
    pub(crate) fn set_timeouts(&self, timeouts: EffectiveTimeouts) {
        if let Some(twin) = self.twin.get() {
            twin.set_timeouts(timeouts);
        }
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
            || self.was_used.get() && !self.subscribed.borrow().is_empty()
            || self.resource_lists.iter().any(KnownList::needs_process)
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

    /// Like [`Self::readiness`], but a process that has gone stale is replaced first, and one that
    /// has asked for its roots gets those first.
    pub(crate) fn readiness_if_fresh(&self) -> Readiness {
        // A remote server may be back, and trying it costs no more than a direct call would.
        if self.link().is_none() && self.entry.transport.is_remote() {
            self.on(Event::BackoffEnded);
        }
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
            match link.freshness.check(batch, &self.own_restarts) {
                Some(restart) => {
                    link.restart.get_or_init(|| restart);
                    self.changed.notify_waiters();
                }
                None if link.channel.roots.hold_calls() => {}
                None => return Readiness::Ready(link),
            }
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
        if let Some(twin) = self.twin.get() {
            twin.retire(how, why);
        }
        self.on(Event::Retire(how));
        self.give_up_on_resources();
        let calls = self.calls.borrow_mut().take_all();
        self.fail(calls, why);
    }

    /// Waits until a retired addon's process has ended.
    pub(crate) async fn retired(self: &Rc<Self>) {
        for addon in self.with_twin() {
            while !matches!(*addon.state(), State::Retired) {
                addon.changed.notified().await;
            }
        }
    }

    // The addon's calls.

    /// Keeps a call until a process is ready, and then hands it to `resume`.
    pub(crate) fn hold(&self, call: Call, bytes: usize, resume: impl FnOnce(Call) + 'static) {
        self.calls.borrow_mut().hold(Held { call, bytes, resume: Box::new(resume) });
        self.note_used();
    }

    /// Takes the held calls through the pipeline again.
    pub(super) fn resume_held_calls(&self) {
        let held = self.calls.borrow_mut().take_held(|_| true);
        for held in held {
            (held.resume)(held.call);
        }
    }

    /// From now on, the addon is kept running for its subscriptions.
    pub(crate) fn note_used(&self) {
        self.was_used.set(true);
        self.changed.notify_waiters();
    }

    /// The result that puts the addon's waiting questions to a modern client, if there are any.
    pub(crate) fn questions_for(self: &Rc<Self>, client: &Profile) -> Option<String> {
        let clients = &self.shared.clients;
        if let Some(link) = self.link()
            && clients.is_sole_modern()
        {
            roots::recheck(self, &link.channel, client);
        }
        clients.waiting_questions.put_to(client, self.name())
    }

    /// Looks for roots among the answers that a request brings to a modern process.
    pub(crate) fn note_answers(&self, link: &Link, request: &Request<'_>) {
        if request.text.contains("inputResponses") {
            for (_, answer) in request.params.all().object("inputResponses").members() {
                roots::note_given(self, &link.channel, answer);
            }
        }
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
        self.was_used.set(true);
    }

    /// Cancels one of a caller's requests or, without an id, all. `tasks` identifies the caller.
    pub(crate) fn cancel(&self, tasks: &Rc<Tasks>, id: Option<&str>) {
        if let Some(twin) = self.twin.get() {
            twin.cancel(tasks, id);
        }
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

    /// The caller that a process was started for, if no other client waits for the process.
    pub(super) fn first_caller(&self) -> Option<Rc<Caller>> {
        let calls = self.calls.borrow();
        let first = calls.held().next().filter(|_| !calls.has_sent())?.caller();
        let is_alone = calls.held().all(|call| call.caller().client.id == first.client.id);
        let is_new = self.link().is_none() || self.recent.borrow().are_only(first.client.id);
        if is_alone && is_new { Some(Rc::clone(first)) } else { None }
    }

    pub(super) fn has_worked_only_for(&self, client: ClientId) -> bool {
        self.calls.borrow().is_empty() && self.recent.borrow().are_only(client)
    }

    // What the addon offers.

    /// What is known of the offer without starting the addon.
    pub(crate) fn listing(&self) -> Listing {
        if matches!(*self.listing.borrow(), Listing::Unread) {
            self.listing.replace(Listing::from_saved_offer(
                &self.shared,
                &self.entry,
                self.wanted_era(),
            ));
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

    /// When a client first had to wait for the addon's listing, which is now if none has yet.
    pub(crate) fn first_awaited(&self) -> Instant {
        *self.first_awaited.get_or_init(Instant::now)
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
        let can_start = !matches!(self.readiness(), Readiness::Unavailable(_));
        if !has_failed || !can_start || self.pause().is_some() {
            return;
        }
        match self.last_offer() {
            // A running process is not asked again, and it was only the saving that failed.
            Some(offer) if self.link().is_some() => self.accept_offer(offer),
            _ => drop(self.listing.replace(Listing::Unread)),
        }
    }

    /// Retries a listing that has failed for a passing reason, so that clients hear of the tools.
    pub(crate) fn retry_after_passing_failure(&self) {
        if matches!(&*self.listing.borrow(), Listing::Failed(failure) if failure.is_passing()) {
            self.retry_listing();
            self.shared.clients.lists_changed.notify_one();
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
        if let Some(twin) = self.twin.get() {
            twin.refresh();
        }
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

    pub(crate) fn announce_roots_changed(&self) {
        match self.link() {
            Some(link) if self.shared.clients.is_sole_modern() => link.channel.roots.outdate(),
            Some(link) if link.era == Era::Legacy => {
                link.channel.notify("notifications/roots/list_changed");
            }
            _ => {}
        }
    }
}
