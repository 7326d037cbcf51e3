//! Keeps the catalog in step with the rules, from a gateway's start to its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use stockade_manifest::plugin::Hook;
use stockade_mcp::revision::Era;
use stockade_policy::hiding::Project;
use stockade_store::{Recorder, RulesWatch};
use tokio::time::timeout;

use super::build::{Inputs, build};
use super::snapshot::Catalog;
use crate::apps::ReportedSources;
use crate::backend::addon::{Launcher, Stop};
use crate::backlog::Backlog;
use crate::client::{Clients, Tasks};
use crate::error::Error;
use crate::failure::{AddonFailure, Outage, Reason};
use crate::records::Records;
use crate::setup::{Setup, Source};
use crate::shared::{Mode, Shared};

/// How long the hooks that are still to run get, once the gateway is stopping.
const LAST_HOOKS_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Extensions {
    pub(crate) shared: Rc<Shared>,
    pub(crate) launcher: Rc<dyn Launcher>,
    catalog: RefCell<Rc<Catalog>>,
    /// `None` in a trial, whose rules are given, and once the gateway is stopping.
    watch: RefCell<Option<RulesWatch>>,
    /// Whether the plugins have been told that a session has started.
    in_session: Cell<bool>,
}

impl Extensions {
    /// Must be called inside the runtime, since each addon gets a task.
    pub(crate) fn open(setup: Setup, launcher: Rc<dyn Launcher>) -> Result<Self, Error> {
        let Setup { user, source, only, console, warn, .. } = setup;
        let mut watch = None;
        let mut recorder = None;
        let (mode, inputs) = match source {
            Source::Installed => {
                // The watch comes first, so that no change falls between the two.
                watch = Some(user.store.watch_rules(&user.directory));
                let inputs = Inputs::read(&user)?;
                recorder = Some(Recorder::new(user.store.clone(), warn));
                (Mode::Installed, inputs)
            }
            Source::Trial(rules, provenance) => {
                let inputs =
                    Inputs { rules: *rules, plugins: Vec::new(), project: Project::default() };
                (Mode::Trial(provenance), inputs)
            }
        };
        let shared = Rc::new(Shared {
            clients: Clients::new(&user.directory),
            user: Arc::new(user),
            mode,
            only,
            rules: RefCell::default(),
            project: RefCell::default(),
            batch: Cell::new(0),
            records: Records::new(recorder),
            trial: RefCell::default(),
            backlog: Backlog::default(),
            reported_sources: ReportedSources::default(),
            console,
            warn,
        });
        let catalog = build(&shared, &launcher, &Catalog::default(), inputs);
        Ok(Self {
            shared,
            launcher,
            catalog: RefCell::new(Rc::new(catalog)),
            watch: RefCell::new(watch),
            in_session: Cell::new(false),
        })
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
        self.reload_if(RulesWatch::urgent_changed);
    }

    /// Rereads the rules if any of their files has changed.
    pub(crate) fn follow_all_rules(&self) {
        self.reload_if(RulesWatch::any_changed);
    }

    fn reload_if(&self, has_changed: fn(&mut RulesWatch) -> bool) {
        if !self.watch.borrow_mut().as_mut().is_some_and(has_changed) {
            return;
        }
        let user = &self.shared.user;
        // A new watch, since there may be other plugins' manifests to watch now.
        self.watch.replace(Some(user.store.watch_rules(&user.directory)));

        let previous = self.catalog();
        let next = Rc::new(match Inputs::read(user) {
            Ok(inputs) => build(&self.shared, &self.launcher, &previous, inputs),
            Err(error) => Catalog { outage: Some(Outage(Arc::new(error))), ..Catalog::default() },
        });
        self.catalog.replace(Rc::clone(&next));
        retire_dropped(&previous, &next);
        self.shared.clients.lists_changed.notify_one();

        let known_faults = faults(&previous);
        for fault in faults(&next).iter().filter(|fault| !known_faults.contains(fault)) {
            self.shared.warn(fault);
        }
        if let Some(outage) = &next.outage {
            self.shared.warn(outage);
        }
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
        // A call that is still waiting must not start an addon again.
        self.watch.take();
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
        // The records come before the addons' end, since an impatient client sends SIGKILL.
        self.shared.records.close();
        for addon in &last.addons {
            addon.retired().await;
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

/// A warning for each extension that is withheld although the user wants it served.
fn faults(catalog: &Catalog) -> Vec<String> {
    let faults = catalog.withheld.iter().filter(|withheld| withheld.reason.is_fault());
    faults.map(ToString::to_string).collect()
}
