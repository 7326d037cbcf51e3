//! What every part of one gateway needs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use stockade_launch::{Launch, UserContext, redactor_for_all};
use stockade_policy::hiding::Project;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_redact::Redactor;
use tokio::sync::Notify;

use crate::approval::Queue;
use crate::apps::ReportedSources;
use crate::backlog::Backlog;
use crate::client::Clients;
use crate::records::Records;
use crate::session::Transport;
use crate::setup::{ConsoleTools, FindMissing};
use crate::threads::Threads;
use crate::trial::TrialRecord;

pub(crate) struct Shared {
    pub(crate) user: Arc<UserContext>,
    pub(crate) mode: Mode,
    pub(crate) transport: Transport,
    /// The name of the one extension that is served, under its tools' own names.
    pub(crate) only: Option<String>,
    /// The rules and the project's file, as they were last read.
    pub(crate) rules: RefCell<Arc<Rules>>,
    pub(crate) project: RefCell<Project>,
    /// Made on first need, and forgotten when the rules are read again.
    pub(crate) redactor: RefCell<Option<Rc<Redactor>>>,
    /// Counts the batches of requests, so that what holds for one batch is looked up only once.
    pub(crate) batch: Cell<u64>,
    pub(crate) clients: Clients,
    pub(crate) records: Records,
    /// Has the control socket made again if it is missing. Signal it when a call begins to wait.
    pub(crate) control_needed: Notify,
    /// Stays empty unless this is a trial.
    pub(crate) trial: RefCell<TrialRecord>,
    pub(crate) approvals: Queue,
    pub(crate) backlog: Backlog,
    pub(crate) reported_sources: ReportedSources,
    pub(crate) threads: Threads,
    pub(crate) console: &'static dyn ConsoleTools,
    pub(crate) find_missing: FindMissing,
    pub(crate) warn: fn(&str),
}

#[derive(Clone)]
pub(crate) enum Mode {
    Installed,
    /// The addons are not installed yet. Nothing is kept: no home, tool record, log or count.
    Trial(Box<Provenance>),
}

impl Mode {
    pub(crate) fn launch<'a>(
        &'a self,
        user: &'a UserContext,
        rules: &'a Rules,
        entry: &'a ServerEntry,
    ) -> Launch<'a> {
        match self {
            Self::Installed => Launch::addon(user, rules, entry),
            Self::Trial(provenance) => Launch::trial(user, rules, entry, provenance),
        }
    }
}

impl Shared {
    pub(crate) fn is_trial(&self) -> bool {
        matches!(self.mode, Mode::Trial(_))
    }

    pub(crate) fn current_rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.borrow())
    }

    /// Masks text that a client has sent, before it goes into a record.
    pub(crate) fn redactor(&self) -> Rc<Redactor> {
        let make = || Rc::new(redactor_for_all(&self.user, &self.rules.borrow()));
        Rc::clone(self.redactor.borrow_mut().get_or_insert_with(make))
    }

    pub(crate) fn max_message_bytes(&self) -> usize {
        let limit = self.rules.borrow().config.gateway.max_message_size.0;
        usize::try_from(limit).unwrap_or(usize::MAX)
    }

    /// Whether a tool that clients know by this name could be that of the addon with this served
    /// name. A gateway for one extension has no other addon.
    pub(crate) fn could_own(&self, addon: &str, tool: &str) -> bool {
        self.only.is_some() || stockade_mcp::names::may_belong_to(addon, tool)
    }

    pub(crate) fn warn(&self, message: impl std::fmt::Display) {
        (self.warn)(&message.to_string());
    }
}
