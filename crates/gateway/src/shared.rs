//! What all of a gateway's addons and plugins share.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use stockade_launch::{Launch, UserContext};
use stockade_policy::hiding::{PROJECT_FILE, Project};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_redact::{MARKER, rules_masked_in};
use stockade_store::{CallRecord, Outcome, Recorder, ToolId};
use stockade_types::ExtensionId;
use tokio::sync::Notify;

use crate::Oracles;
use crate::client::Client;
use crate::listener::Listener;
use crate::table::Route;

pub(crate) struct Shared {
    pub(crate) user: Arc<UserContext>,
    pub(crate) rules: RefCell<Arc<Rules>>,
    pub(crate) standing: Option<Provenance>,
    /// Whether homes, tool records, logs and counts are kept. A trial keeps none.
    pub(crate) keeps_records: bool,
    pub(crate) recorder: RefCell<Option<Recorder>>,
    pub(crate) meters: Cell<bool>,
    pub(crate) backlog: Backlog,
    pub(crate) prefixes_names: bool,
    pub(crate) oracles: &'static dyn Oracles,
    pub(crate) warn: fn(&str),
    /// Signalled when a list may have changed.
    pub(crate) lists_changed: Notify,
    /// How often an addon has said that its resources did.
    pub(crate) resource_changes: Cell<u64>,
    pub(crate) project: RefCell<Project>,
    /// The only client that there can be, as on stdio.
    pub(crate) sole: OnceCell<Rc<Client>>,
    pub(crate) listeners: RefCell<Vec<Weak<Listener>>>,
}

impl Shared {
    pub(crate) fn set_rules(&self, rules: Rules) {
        self.meters.set(rules.addons().metering);
        self.recorder.borrow().iter().for_each(|recorder| recorder.configure(&rules.config.audit));
        self.rules.replace(Arc::new(rules));
    }

    pub(crate) fn listeners(&self) -> Vec<Rc<Listener>> {
        let mut all = self.listeners.borrow_mut();
        all.retain(|listener| listener.strong_count() > 0);
        all.iter().filter_map(Weak::upgrade).collect()
    }

    /// The sole client, if it has opened a session.
    pub(crate) fn sole_session(&self) -> Option<&Rc<Client>> {
        self.sole.get().filter(|sole| sole.peer.revision.get().is_some())
    }

    /// Why the project keeps this tool from the model.
    pub(crate) fn hides(&self, route: &Route) -> Option<String> {
        let project = self.project.borrow();
        let is_shown =
            project.addons.admits(&[route.tool.addon()]) && project.tools.admits(&route.names());
        (!is_shown).then(|| format!("is hidden by the project's {PROJECT_FILE}"))
    }

    pub(crate) fn message_limit(&self) -> usize {
        let limit = self.rules.borrow().config.gateway.max_message_size.0;
        usize::try_from(limit).unwrap_or(usize::MAX)
    }

    /// A model that has read a masked file could save it back, masks and all.
    pub(crate) fn returns_a_mask(
        &self,
        owner: &ExtensionId,
        is_masked: bool,
        arguments: &str,
    ) -> Option<String> {
        let rule = rules_masked_in(arguments)
            .into_iter()
            .find(|rule| self.user.store.was_masked(owner, rule))?;
        is_masked.then(|| {
            format!(
                "was not called: the arguments hold {MARKER}{rule}], which Stockade put in place of a \
                 secret in its output. Saving that would destroy the real value. Change only \
                 the text around it, or ask the user to make this edit"
            )
        })
    }

    /// Remembers the rules in JSON that was just masked, before the client can see it.
    pub(crate) fn note_masks(&self, owner: &ExtensionId, masked: &str) {
        let store = &self.user.store;
        let new = rules_masked_in(masked)
            .into_iter()
            .filter(|rule| self.keeps_records && !store.was_masked(owner, rule));
        if let Err(error) = new.take(64).try_for_each(|rule| store.note_masked(owner, &rule)) {
            (self.warn)(&stockade_diagnostics::explain(&error));
        }
    }

    pub(crate) fn record_call(
        &self,
        tool: &Arc<ToolId>,
        outcome: Outcome,
        bytes: usize,
        took: Duration,
        redacted: bool,
    ) {
        if let Some(recorder) = &*self.recorder.borrow() {
            recorder.call(CallRecord {
                tool: Arc::clone(tool),
                outcome,
                bytes,
                took,
                redacted,
                metered: self.meters.get(),
            });
        }
    }

    pub(crate) fn record(&self, event: &str, details: &Value) {
        self.recorder.borrow().iter().for_each(|recorder| recorder.event(event, details));
    }
}

pub(crate) fn launch<'a>(
    user: &'a UserContext,
    rules: &'a Rules,
    server: &'a ServerEntry,
    standing: &'a Option<Provenance>,
) -> Launch<'a> {
    let launch = match standing {
        None => Launch::addon(user, rules, server),
        Some(provenance) => Launch::trial(user, rules, server, provenance),
    };
    launch.with_denials_recorded()
}

/// The observers' runs that have not finished.
#[derive(Default)]
pub(crate) struct Backlog {
    pub(crate) events: Cell<usize>,
    pub(crate) bytes: Cell<usize>,
    pub(crate) has_overflowed: Cell<bool>,
    pub(crate) emptied: Notify,
}

impl Backlog {
    pub(crate) async fn emptied(&self) {
        while self.events.get() > 0 {
            self.emptied.notified().await;
        }
    }
}
