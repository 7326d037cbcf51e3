//! One addon, and whether it can take a call.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use stockade_mcp::revision::Era;
use stockade_policy::config::EffectiveTimeouts;
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::calls::CallTable;
use super::freshness::OwnRestarts;
use super::lifecycle::{Event, Lifecycle, State, Stop};
use super::link::Link;
use super::offering::Offering;
use super::recent::RecentClients;
use super::remote::RemoteMemory;
use super::traffic::RecordingHandle;
use crate::call::Call;
use crate::client::Caller;
use crate::failure::{AddonFailure, Reason};
use crate::flow::Requests;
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
    /// Set while a local addon has a process.
    pub(super) keeper_pid: Cell<Option<u32>>,
    /// When a call last began or ended.
    pub(super) last_used: Cell<Instant>,
    /// Whether a client has wanted more of the addon than what it asks of every server at its start.
    pub(super) was_used: Cell<bool>,
    pub(super) recent: RefCell<RecentClients>,
    pub(super) recording: RefCell<RecordingHandle>,
    own_restarts: OwnRestarts,
    /// It stays empty for a local addon.
    pub(super) remote: RemoteMemory,
    /// Why the addon takes no new call, while the rules for it are unknown.
    pub(super) pause: RefCell<Option<Reason>>,

    pub(super) offering: Offering,
    pub(super) requests: Requests,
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
            secrets_version,
            shared: Rc::clone(shared),
            timeouts: Cell::new(timeouts),
            lifecycle: RefCell::new(Lifecycle::new()),
            calls: RefCell::new(CallTable::new()),
            keeper_pid: Cell::new(None),
            last_used: Cell::new(Instant::now()),
            recent: RefCell::default(),
            recording: RefCell::default(),
            own_restarts: OwnRestarts::default(),
            remote: RemoteMemory::default(),
            pause: RefCell::default(),
            offering: Offering::default(),
            requests: Requests::default(),
            subscribed: RefCell::default(),
            changed: Notify::new(),
        }
    }

    pub(crate) fn name(&self) -> &AddonName {
        &self.entry.name
    }

    /// The name that clients know it by.
    pub(crate) fn served_name(&self) -> &AddonName {
        self.entry.served_name()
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
            || self.offering.needs_process()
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
    pub(crate) fn readiness_if_fresh(self: &Rc<Self>, caller: &Rc<Caller>) -> Readiness {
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
                None => {
                    self.switch_roots_to(&link.channel, caller);
                    if !link.channel.roots.hold_calls() {
                        return Readiness::Ready(link);
                    }
                }
            }
        }
        if self.calls.borrow().held_bytes() > self.shared.max_message_bytes() {
            return Readiness::Unavailable(AddonFailure::NotReading);
        }
        Readiness::NotRunning
    }

    /// Stops the addon for good, and fails its open calls.
    pub(crate) fn retire(&self, how: Stop, why: &Reason) {
        self.recording.borrow().record_what_is_left();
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
}
