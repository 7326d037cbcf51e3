//! Keeps the catalog in step with the rules, from a gateway's start to its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use stockade_diagnostics::explain;
use stockade_manifest::plugin::Hook;
use stockade_mcp::revision::Era;
use stockade_store::{Recorder, RulesWatch};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::build::build;
use super::inputs::{InputReader, Inputs};
use super::outage::during_outage;
use super::snapshot::Catalog;
use crate::approval::Queue;
use crate::apps::ReportedSources;
use crate::backend::addon::{Addon, Launcher, Stop};
use crate::backlog::Backlog;
use crate::client::{Clients, Tasks};
use crate::clock::timeout;
use crate::error::Error;
use crate::failure::{AddonFailure, Outage, Reason};
use crate::records::Records;
use crate::session::{Session, Transport};
use crate::setup::{Setup, Source};
use crate::shared::{Mode, Shared};
use crate::threads::Threads;

/// How long the hooks that are still to run get, once the gateway is stopping.
const LAST_HOOKS_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the processes then get. Only a keeper that is stopped takes this long.
const LAST_PROCESSES_TIMEOUT: Duration = Duration::from_secs(10);
const THREAD_POLL_INTERVAL: Duration = Duration::from_millis(5);
/// An edited file has to be noticed even while no message comes.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// While no addon runs, a change can only affect the lists until the next message comes.
const IDLE_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// What has failed for a passing reason is tried again at most this often, unless a request asks.
const RETRY_PAUSE: Duration = Duration::from_millis(400);

pub(crate) struct Extensions {
    pub(crate) shared: Rc<Shared>,
    pub(crate) launcher: Rc<dyn Launcher>,
    catalog: RefCell<Rc<Catalog>>,
    /// `None` in a trial, whose rules are given, and once the gateway is stopping.
    reader: RefCell<Option<InputReader>>,
    retried_at: Cell<Instant>,
    /// Whether the files are being looked at less often.
    is_idle: Cell<bool>,
    /// Whether the plugins have been told that a session has started.
    in_session: Cell<bool>,
}

impl Extensions {
    /// Must be called inside the runtime, since each addon gets a task. If the rules cannot be read,
    /// the first catalog has an outage.
    pub(crate) fn open(setup: Setup, transport: Transport, launcher: Rc<dyn Launcher>) -> Self {
        let Setup { user, source, only, console, find_missing, warn, .. } = setup;
        let mut reader = None;
        let mut recorder = None;
        let (mode, inputs) = match source {
            Source::Installed => {
                recorder = Some(Recorder::new(user.store.clone(), warn));
                (Mode::Installed, reader.insert(InputReader::default()).read(&user))
            }
            Source::Trial(rules, provenance) => {
                (Mode::Trial(provenance), Ok(Inputs { rules: *rules, ..Inputs::default() }))
            }
        };
        let session = match mode {
            Mode::Installed => Session::join(&user.store, transport).unwrap_or_else(|error| {
                warn(&format!("this gateway can share no state with others: {}", explain(&error)));
                Session::without_folder()
            }),
            Mode::Trial(_) => Session::without_folder(),
        };
        let shared = Rc::new(Shared {
            clients: Clients::new(&user.directory, session),
            transport,
            control_needed: Notify::new(),
            user: Arc::new(user),
            mode,
            only,
            rules: RefCell::default(),
            project: RefCell::default(),
            redactor: RefCell::default(),
            batch: Cell::new(0),
            records: Records::new(recorder),
            trial: RefCell::default(),
            approvals: Queue::default(),
            backlog: Backlog::default(),
            reported_sources: ReportedSources::default(),
            threads: Threads::default(),
            console,
            find_missing,
            warn,
        });
        let empty = Catalog::default();
        let catalog = match inputs {
            Ok(inputs) => build(&shared, &launcher, &empty, inputs),
            Err(error) => during_outage(&shared, &empty, error, &mut RulesWatch::default()),
        };
        Self {
            shared,
            launcher,
            catalog: RefCell::new(Rc::new(catalog)),
            reader: RefCell::new(reader),
            retried_at: Cell::new(Instant::now()),
            is_idle: Cell::new(false),
            in_session: Cell::new(false),
        }
    }

    /// Do not keep the catalog across an `await`, after which it may be out of date.
    pub(crate) fn catalog(&self) -> Rc<Catalog> {
        Rc::clone(&self.catalog.borrow())
    }

    /// The catalog with the addons that serve clients of this era.
    pub(crate) fn catalog_for(&self, era: Era) -> Rc<Catalog> {
        let catalog = self.catalog();
        if self.shared.clients.era().is_none_or(|first| first == era) {
            return catalog;
        }
        let addons =
            catalog.addons.iter().map(|addon| addon.for_era(era, &self.launcher)).collect();
        Rc::new(Catalog { addons, ..Catalog::clone(&catalog) })
    }

    /// Rereads the rules if a file has changed that must affect the very next call. Call this
    /// before acting on new messages, and after every wait.
    pub(crate) fn follow_rules(&self) {
        self.shared.batch.update(|batch| batch.wrapping_add(1));
        let check =
            if self.is_idle.take() { RulesWatch::any_changed } else { RulesWatch::urgent_changed };
        if self.watch_says(check) || self.catalog.borrow().is_provisional {
            self.reload();
        }
    }

    /// Rereads the rules if any of their files has changed, and tries again what has failed for a
    /// passing reason.
    pub(crate) fn follow_all_rules(&self) {
        let may_retry = self.retried_at.get().elapsed() >= RETRY_PAUSE;
        if self.watch_says(RulesWatch::any_changed) || may_retry && self.catalog().is_provisional {
            self.reload();
        }
        if may_retry {
            self.retried_at.set(Instant::now());
            for addon in self.catalog().addons.iter().flat_map(Addon::with_twin) {
                addon.retry_after_passing_failure();
            }
        }
    }

    /// How long [`Self::follow_all_rules`] need not be called from now on.
    pub(crate) fn begin_poll_interval(&self) -> Duration {
        let catalog = self.catalog();
        let is_idle = !catalog.is_provisional && catalog.addons.iter().all(|one| one.is_stopped());
        self.is_idle.set(is_idle);
        if is_idle { IDLE_POLL_INTERVAL } else { POLL_INTERVAL }
    }

    /// Fails while the rules cannot be read.
    pub(crate) fn check_rules(&self) -> Result<(), Error> {
        match &self.catalog().outage {
            Some(Outage::Unreadable(error)) => Err(Error::Store(Arc::clone(error))),
            Some(Outage::CutOff(_)) | None => Ok(()),
        }
    }

    fn watch_says(&self, has_changed: fn(&mut RulesWatch) -> bool) -> bool {
        self.reader.borrow_mut().as_mut().is_some_and(|reader| has_changed(&mut reader.watch))
    }

    fn reload(&self) {
        let previous = self.catalog();
        let known_faults = faults(&previous);
        let Some(next) = self.next_catalog(&previous).map(Rc::new) else { return };
        self.catalog.replace(Rc::clone(&next));
        self.shared.redactor.take();
        retire_dropped(&previous, &next);
        self.shared.clients.lists_changed.notify_one();

        for fault in faults(&next).iter().filter(|fault| !known_faults.contains(fault)) {
            self.shared.warn(fault);
        }
    }

    fn next_catalog(&self, previous: &Catalog) -> Option<Catalog> {
        let mut reader = self.reader.borrow_mut();
        let reader = reader.as_mut()?;
        Some(match reader.read(&self.shared.user) {
            Ok(inputs) => build(&self.shared, &self.launcher, previous, inputs),
            Err(error) => during_outage(&self.shared, previous, error, &mut reader.revocations),
        })
    }

    /// Cancels one of a caller's requests or, without an id, all. `tasks` identifies the caller.
    pub(crate) fn cancel(&self, tasks: &Rc<Tasks>, id: Option<&str>) {
        tasks.abort(id);
        for addon in &self.catalog().addons {
            addon.cancel(tasks, id);
        }
    }

    /// Starts a session of `serve`: warns of what is withheld, and tells the plugins.
    pub(crate) fn start_session(&self) {
        let catalog = self.catalog();
        for fault in faults(&catalog) {
            self.shared.warn(fault);
        }
        // A client that asked for one addon by name is owed the reason, fault or not.
        if self.shared.only.is_some() {
            for withheld in catalog.withheld.iter().filter(|one| !one.reason.is_fault()) {
                self.shared.warn(withheld);
            }
        }
        catalog.hooks.fire(Hook::OnSessionStart, &Value::Null);
        self.in_session.set(true);
    }

    pub(crate) async fn shut_down(&self) {
        self.shared.approvals.close(&self.shared);
        // A call that is still waiting must not start an addon again.
        self.reader.take();
        let last = self.catalog();
        self.catalog.replace(Rc::new(Catalog { addons: Vec::new(), ..Catalog::clone(&last) }));
        for addon in &last.addons {
            addon.retire(Stop::Gently, &AddonFailure::GatewayStopped.into());
        }
        // Lets the tasks of cancelled calls end, so that those calls are recorded.
        tokio::task::yield_now().await;

        if self.in_session.get() {
            last.hooks.fire(Hook::OnSessionEnd, &Value::Null);
        }
        let _ = timeout(LAST_HOOKS_TIMEOUT, self.shared.backlog.emptied()).await;
        self.shared.backlog.is_closed.set(true);
        // An impatient client sends SIGKILL while the addons are ending.
        self.shared.records.flush();
        self.shared.clients.session.leave();
        if timeout(LAST_PROCESSES_TIMEOUT, self.processes_ended(&last)).await.is_err() {
            self.shared
                .warn("an extension's process is stopped, and will end once it is continued");
        }
        // What an addon reaches while it ends has to be recorded too.
        self.shared.records.close();
    }

    async fn processes_ended(&self, last: &Catalog) {
        for addon in &last.addons {
            addon.retired().await;
        }
        for plugin in &last.hooks.plugins {
            plugin.retire();
        }
        while !self.shared.threads.have_ended() {
            sleep(THREAD_POLL_INTERVAL).await;
        }
    }
}

/// Stops, at once, every extension of `previous` that `next` does not serve.
fn retire_dropped(previous: &Catalog, next: &Catalog) {
    for addon in &previous.addons {
        if next.addons.iter().any(|kept| Rc::ptr_eq(kept, addon)) {
            continue;
        }
        match next.withheld.iter().find(|withheld| withheld.name == *addon.name()) {
            Some(withheld) => addon.retire(Stop::AtOnce, &withheld.reason),
            None => addon.retire(Stop::AtOnce, &Reason::from(AddonFailure::Replaced)),
        }
    }
    for plugin in &previous.hooks.plugins {
        if !next.hooks.plugins.iter().any(|kept| Rc::ptr_eq(kept, plugin)) {
            plugin.retire();
        }
    }
}

/// A warning for each thing that is not served although the user wants it to be. A file that looks
/// cut off is most likely being saved, and gets none.
fn faults(catalog: &Catalog) -> Vec<String> {
    let withheld = catalog.withheld.iter().filter(|withheld| withheld.reason.is_fault());
    let mut faults: Vec<_> = withheld.map(ToString::to_string).collect();
    for addon in &catalog.addons {
        if let Some(reason @ (Reason::BadEntry { .. } | Reason::NotAdmitted(_))) = addon.pause() {
            faults.push(format!("addon `{}` {reason}", addon.name()));
        }
    }
    if let Some(outage @ Outage::Unreadable(_)) = &catalog.outage {
        faults.push(outage.to_string());
    }
    faults
}
