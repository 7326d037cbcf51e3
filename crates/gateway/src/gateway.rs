//! What is served, as the rules change, from a gateway's start to its end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_manifest::plugin::Hook;
use stockade_mcp::search::Index;
use stockade_policy::hiding::Project;
use stockade_store::{Recorder, RulesWatch, file};
use tokio::time::{Instant, timeout, timeout_at};

use crate::addon::{Addon, Stop};
use crate::bridge::Parked;
use crate::catalog::Catalog;
use crate::client::Client;
use crate::peer::Peer;
use crate::shared::Shared;
use crate::{Error, Setup, Source, Withheld};

/// How long hooks that are still to run get, once the gateway is stopping.
const LAST_HOOKS: Duration = Duration::from_secs(30);
/// An edited config has to be noticed even while no message comes.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Gateway {
    pub(crate) shared: Rc<Shared>,
    pub(crate) catalog: RefCell<Catalog>,
    pub(crate) only: Option<String>,
    /// Whether two tools, to find and to call, stand in for all.
    pub(crate) searches: bool,
    /// With the stamp of the tools that it was made from.
    pub(crate) index: RefCell<Option<(u64, Index)>>,
    /// Calls that wait for a modern client to come back with answers, by their handles.
    pub(crate) parked: RefCell<HashMap<String, Parked>>,
    in_session: Cell<bool>,
    watch: RefCell<Option<RulesWatch>>,
}

fn project(user: &UserContext) -> Result<Project, stockade_store::Error> {
    let path = stockade_store::project_file(&user.directory);
    // A gateway may be started in a folder that it cannot look into.
    let is_there = path.symlink_metadata().is_ok();
    Ok(is_there
        .then(|| file::parse_if_present(&path, Project::parse))
        .transpose()?
        .flatten()
        .unwrap_or_default())
}

impl Gateway {
    pub(crate) fn open(
        Setup { user, source, only, searches, oracles, warn }: Setup,
    ) -> Result<Rc<Self>, Error> {
        let (watch, rules, standing) = match source {
            Source::Installed => {
                (Some(user.store.watch_rules(&user.directory)), user.store.rules()?, None)
            }
            Source::Trial(rules, provenance) => (None, *rules, Some(provenance)),
        };
        let (plugins, project) = if watch.is_some() {
            (user.store.plugins()?, project(&user)?)
        } else {
            Default::default()
        };
        let recorder = watch.as_ref().map(|_| Recorder::start(user.store.clone(), warn));
        let shared = Rc::new(Shared {
            user: Arc::new(user),
            rules: RefCell::default(),
            standing,
            recorder: recorder.transpose().map_err(Error::Io)?.into(),
            backlog: Default::default(),
            meters: Default::default(),
            keeps_records: watch.is_some(),
            prefixes_names: only.is_none(),
            oracles,
            warn,
            lists_changed: Default::default(),
            resource_changes: Default::default(),
            project: Default::default(),
            sole: Default::default(),
            listeners: Default::default(),
        });
        let mut catalog = Catalog::default();
        catalog.update(&shared, rules, plugins, project, only.as_deref());
        let (index, parked, in_session) = Default::default();
        Ok(Rc::new(Self {
            shared,
            catalog: catalog.into(),
            only,
            searches,
            index,
            parked,
            in_session,
            watch: watch.into(),
        }))
    }

    /// A peer that lasts, and so hears of changes.
    pub(crate) fn connect(&self) -> Rc<Peer> {
        let peer = Rc::<Peer>::default();
        self.shared.listeners.borrow_mut().push(Rc::downgrade(&peer.listener));
        peer
    }

    pub(crate) fn sole_client(&self) -> Rc<Client> {
        let connect = || {
            let peer = self.connect();
            Client::new(&peer, Rc::clone(&peer.listener.outbox))
        };
        Rc::clone(self.shared.sole.get_or_init(connect))
    }

    /// Ends all that is being done for a peer, or for one of its requests.
    pub(crate) fn cancel(&self, peer: &Rc<Peer>, id: Option<&str>) {
        peer.abandon(id);
        let is_it = |caller: &Client, own: &str| {
            Rc::ptr_eq(&caller.peer, peer) && !caller.is_stand_in && id.is_none_or(|id| id == own)
        };
        self.addons().iter().for_each(|addon| addon.cancel(is_it));
    }

    /// Reads the rules again if their files changed. Call it before acting on new messages.
    pub(crate) fn follow_rules(&self) {
        self.reload_if(RulesWatch::urgent_changed);
    }

    pub(crate) fn follow_every_rule(&self) {
        self.reload_if(RulesWatch::any_changed);
    }

    /// For `serve`: says what is withheld, and tells the plugins.
    pub(crate) fn start_session(&self) {
        let catalog = self.catalog.borrow();
        catalog
            .withheld
            .iter()
            .filter(|w| w.is_fault)
            .for_each(|withheld| (self.shared.warn)(&withheld.to_string()));
        catalog.hooks.fire(Hook::OnSessionStart, &Value::Null);
        self.in_session.set(true);
    }

    fn reload_if(&self, changed: fn(&mut RulesWatch) -> bool) {
        if !self.watch.borrow_mut().as_mut().is_some_and(changed) {
            return;
        }
        let mut catalog = self.catalog.borrow_mut();
        let (known, user) = (catalog.withheld.clone(), &self.shared.user);
        // Afresh, since there may be other plugins' manifests to watch now.
        self.watch.replace(Some(user.store.watch_rules(&user.directory)));
        match user
            .store
            .rules()
            .and_then(|rules| Ok((rules, user.store.plugins()?, project(user)?)))
        {
            Ok((rules, plugins, project)) => {
                catalog.update(&self.shared, rules, plugins, project, self.only.as_deref())
            }
            Err(error) => {
                catalog.shut(&self.shared, format!("nothing is served: {}", explain(&error)))
            }
        }
        let new = catalog.withheld.iter().filter(|w| w.is_fault && !known.contains(w));
        new.map(Withheld::to_string)
            .chain(catalog.outage.clone())
            .for_each(|w| (self.shared.warn)(&w));
    }

    pub(crate) fn addons(&self) -> Vec<Rc<Addon>> {
        self.catalog.borrow().addons.clone()
    }

    /// Follows the rules, and tells clients whose lists are out of date. Never returns.
    pub(crate) async fn keep_watch(&self) {
        loop {
            let is_signalled =
                timeout(LOOK_EVERY, self.shared.lists_changed.notified()).await.is_ok();
            self.follow_every_rule();
            self.follow_subscriptions();
            self.parked.borrow_mut().retain(|_, parked| parked.expires > Instant::now());
            let listeners = self.shared.listeners();
            if is_signalled
                && listeners.iter().flat_map(|one| &one.seen).any(|seen| seen.get().is_some())
            {
                let stamps = self.stamps();
                listeners.iter().for_each(|listener| listener.compare(stamps));
            }
        }
    }

    pub(crate) async fn shut_down(&self) {
        let addons = std::mem::take(&mut self.catalog.borrow_mut().addons);
        addons.iter().for_each(|addon| addon.retire(Stop::Gently, "was stopped with the gateway"));
        if self.in_session.get() {
            self.catalog.borrow().hooks.fire(Hook::OnSessionEnd, &Value::Null);
        }
        let _ = timeout_at(Instant::now() + LAST_HOOKS, self.shared.backlog.emptied()).await;
        // Before the addons have stopped, since a client that is tired of waiting sends SIGKILL.
        drop(self.shared.recorder.take());
        for addon in addons {
            addon.stopped().await;
        }
    }
}
