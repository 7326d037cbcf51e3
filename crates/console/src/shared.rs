//! What the threads of one console share: the state, the audit log and the terminal.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_launch::oracle::OracleCatalog;
use stockade_policy::rules::Rules;
use stockade_store::audit::console::ConsoleEvent;
use stockade_store::{Error as StoreError, file};
use stockade_types::Sha256Hash;

use crate::code::Code;
use crate::error::Error;
use crate::event::Event;
use crate::source::{self, FetchError, Snapshot};
use crate::state::State;
use crate::ticket::Plan;

pub(crate) struct Shared {
    pub(crate) user: UserContext,
    pub(crate) catalog: OracleCatalog,
    state: Mutex<State>,
    /// Signalled when a plan is decided or finishes.
    pub(crate) stage_changed: Condvar,
    /// Held for a whole run, since the steps that one run has reserved would look spent to another
    /// run.
    pub(crate) run_lock: Mutex<()>,
    events: Sender<Event>,
    executable_sha256: OnceLock<Sha256Hash>,
}

impl Shared {
    pub(crate) fn new(user: UserContext, catalog: OracleCatalog, events: Sender<Event>) -> Self {
        Self {
            user,
            catalog,
            state: Mutex::default(),
            stage_changed: Condvar::new(),
            run_lock: Mutex::default(),
            events,
            executable_sha256: OnceLock::new(),
        }
    }

    /// Locks the state, and first drops whatever has expired.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.expire();
        state
    }

    /// The content that a plan is about: its handle's copy, or else the file as it is now.
    pub(crate) fn snapshot(&self, rules: &Rules, plan: &Plan) -> Result<Arc<Snapshot>, FetchError> {
        let Some(handle_id) = &plan.handle else {
            let settings = &rules.config.console;
            return source::read(&self.user, settings, &plan.source, &plan.key).map(Arc::new);
        };
        let mut state = self.state();
        let handle = state.handle(handle_id, plan.requester.uid).map_err(FetchError::Refused)?;
        Ok(Arc::clone(&handle.snapshot))
    }

    /// The hash of Stockade's own executable, which holds the bundled oracles.
    pub(crate) fn executable_sha256(&self) -> Result<Sha256Hash, Error> {
        if let Some(hash) = self.executable_sha256.get() {
            return Ok(*hash);
        }
        let path = Path::new("/proc/self/exe");
        let hash = file::open_regular(path)
            .and_then(Sha256Hash::of_reader)
            .map_err(StoreError::io("read", path))?;
        Ok(*self.executable_sha256.get_or_init(|| hash))
    }

    /// Writes to the audit log. If the write fails, the caller must abandon the action.
    pub(crate) fn audit(&self, rules: &Rules, event: &ConsoleEvent<'_>) -> Result<(), Error> {
        Ok(self.user.store.audit_log().record(&rules.config.audit, &self.user.directory, event)?)
    }

    /// Records that an approved plan was refused. The refusal stands even if the write fails.
    pub(crate) fn audit_refusal(
        &self,
        rules: &Rules,
        plan_id: &str,
        code: Code,
        fetch_cause: Option<&str>,
    ) {
        let event = ConsoleEvent::PlanRefused { plan_id, code: code.label(), fetch_cause };
        if let Err(error) = self.audit(rules, &event) {
            self.warn(&error);
        }
    }

    pub(crate) fn notify_terminal(&self, event: Event) {
        // The receiver is gone once the console is shutting down.
        let _ = self.events.send(event);
    }

    pub(crate) fn warn(&self, error: &Error) {
        self.notify_terminal(Event::Warning(explain(error)));
    }

    /// Reduces an error to the code that the agent is told. An error that is not a refusal is
    /// shown on the terminal, and the agent learns only that there was a fault.
    pub(crate) fn report_error(&self, error: Error) -> Code {
        if let Error::Refused(code) = error {
            return code;
        }
        self.warn(&error);
        Code::Fault
    }
}
