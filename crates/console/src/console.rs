//! The human's side of a console: tickets go out, and verdicts come in.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use serde_json::{Value, json};
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_launch::oracle::Catalog;
use stockade_manifest::oracle::Typed;
use stockade_policy::rules::Rules;
use stockade_store::file;
use stockade_types::Sha256Hash;

use crate::protocol::Answer;
use crate::seal::OneUseKey;
use crate::source::{self, Snapshot};
use crate::state::{Stage, State};
use crate::{Code, Error, Plan, Terms, Ticket, Verdict, budget};

pub struct Console {
    pub(crate) user: UserContext,
    pub(crate) catalog: Catalog,
    state: Mutex<State>,
    /// Signalled when a plan changes its stage.
    pub(crate) changed: Condvar,
    /// Held for a whole run. Steps that one run has reserved would look spent to another.
    pub(crate) turn: Mutex<()>,
    events: Sender<Event>,
    own_sha256: OnceLock<Sha256Hash>,
}

/// For the console's terminal.
pub enum Event {
    Decided {
        plan_id: String,
        approved: bool,
        by: String,
    },
    /// Each answer is with its detail, which is not yet escaped.
    Finished {
        plan_id: String,
        outcome: Result<Vec<(Answer, String)>, Code>,
    },
    Warning(String),
}

impl Console {
    pub fn new(user: UserContext, catalog: Catalog, events: Sender<Event>) -> Arc<Self> {
        let (state, changed, turn, own_sha256) = Default::default();
        Arc::new(Self { user, catalog, state, changed, turn, events, own_sha256 })
    }

    /// The oldest plan that waits for a decision.
    pub fn next_ticket(&self) -> Result<Option<Ticket>, Error> {
        loop {
            let oldest =
                self.state().plans.iter().find(|entry| entry.is_undecided()).map(|entry| {
                    let terms = if let Stage::Shown(terms, _) = &entry.stage {
                        Some(terms.clone())
                    } else {
                        None
                    };
                    (Arc::clone(&entry.plan), terms)
                });
            match oldest {
                None => return Ok(None),
                Some((_, Some(terms))) => return self.ticket(*terms).map(Some),
                Some((plan, None)) => self.look_at_file(&plan)?,
            }
        }
    }

    pub fn is_undecided(&self, plan_id: &str) -> bool {
        self.state().entry(plan_id).is_some_and(|entry| entry.is_undecided())
    }

    /// `terms_sha256` is that of the terms that the human saw. `by` goes into the audit log, as an
    /// object with the `approver`.
    pub fn decide(
        &self,
        plan_id: &str,
        terms_sha256: &str,
        verdict: Verdict,
        mut by: Value,
    ) -> Result<(), Error> {
        let rules = self.user.store.rules()?;
        let mut state = self.state();
        let Some(Stage::Shown(terms, _)) = state.entry(plan_id).map(|entry| &entry.stage) else {
            return Err(Error::NotPending);
        };
        let terms = Some(terms.clone())
            .filter(|terms| terms.sha256() == terms_sha256)
            .ok_or(Error::OtherTerms)?;
        let approved = matches!(verdict, Verdict::Approve(_));
        (by["plan_id"], by["approved"], by["terms_sha256"]) =
            (plan_id.into(), approved.into(), terms_sha256.into());
        if let Verdict::Deny(reason) = &verdict {
            by["reason"] = reason.as_str().into();
        }
        self.audit(&rules, "decision", &by)?;
        let stage = match verdict {
            Verdict::Deny(_) => Stage::Done(Err(Code::Denied)),
            Verdict::Approve(typed) => match values_for(&terms.plan, typed, &mut state.values) {
                Some(values) => Stage::Approved(terms, values),
                None => Stage::Done(Err(Code::InvalidInput)),
            },
        };
        let by = by["approver"].as_str().unwrap_or_default().to_owned();
        self.tell(Event::Decided { plan_id: plan_id.to_owned(), approved, by });
        if let Stage::Done(Err(code @ Code::InvalidInput)) = stage {
            self.audit_refusal(&rules, plan_id, code, None);
            self.tell(Event::Finished { plan_id: plan_id.to_owned(), outcome: Err(code) });
        }
        state.entry(plan_id).map(|entry| entry.advance(stage));
        self.changed.notify_all();
        Ok(())
    }

    /// Wipes the typed values, and returns how many there were.
    pub fn forget_values(&self) -> usize {
        std::mem::take(&mut self.state().values).len()
    }

    /// Drops what has expired. Every other use of the console does so too.
    pub fn expire(&self) {
        drop(self.state());
    }

    /// Long after the agent had its reply, so that the time this takes tells it nothing.
    fn look_at_file(&self, plan: &Plan) -> Result<(), Error> {
        let file =
            self.snapshot(&self.user.store.rules()?, plan).map(|snapshot| snapshot.sha256.clone());
        let key = OneUseKey::generate();
        let terms = Terms { plan: plan.clone(), file, one_use_key: key.public() };
        if let Some(entry) =
            self.state().entry(&plan.id).filter(|entry| matches!(entry.stage, Stage::New))
        {
            entry.stage = Stage::Shown(terms.into(), key);
        }
        Ok(())
    }

    fn ticket(&self, terms: Terms) -> Result<Ticket, Error> {
        let (settings, plan) = (self.user.store.config()?.console, &terms.plan);
        let file_budget = terms
            .file
            .as_ref()
            .map_or(Ok(0), |hash| budget::left(&self.user.store, &settings, hash))?;
        let mut state = self.state();
        let handle = plan.handle.as_ref().and_then(|id| state.handle(id, plan.requester.uid).ok());
        let handle_budget =
            settings.max_plugins_per_handle.saturating_sub(handle.map_or(0, |handle| handle.spent));
        let known = plan.placeholders().into_iter().filter_map(|(name, inputs)| {
            let value = state.values.get(name)?;
            Some((name.clone(), inputs.iter().all(|input| input.fits(value))))
        });
        let known = known.collect();
        Ok(Ticket { terms, file_budget, handle_budget, known })
    }

    /// The handle's copy of the file, or else the file as it is now.
    pub(crate) fn snapshot(&self, rules: &Rules, plan: &Plan) -> Result<Arc<Snapshot>, String> {
        let Some(id) = &plan.handle else {
            return source::read(&self.user, &rules.config.console, plan).map(Arc::new);
        };
        let mut state = self.state();
        Ok(Arc::clone(
            &state.handle(id, plan.requester.uid).map_err(|code| code.to_string())?.snapshot,
        ))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.expire();
        state
    }

    pub(crate) fn own_sha256(&self) -> Result<Sha256Hash, Error> {
        if let Some(known) = self.own_sha256.get() {
            return Ok(*known);
        }
        let path = Path::new("/proc/self/exe");
        let hash = file::open_regular(path).and_then(|own| Sha256Hash::of_reader(&own));
        let hash = hash.map_err(stockade_store::Error::io("read", path))?;
        Ok(*self.own_sha256.get_or_init(|| hash))
    }

    /// What cannot be recorded is not done.
    pub(crate) fn audit(&self, rules: &Rules, event: &str, details: &Value) -> Result<(), Error> {
        Ok(self.user.store.audit_log().record_untyped(&rules.config.audit, event, details)?)
    }

    pub(crate) fn audit_refusal(
        &self,
        rules: &Rules,
        plan_id: &str,
        code: Code,
        fetch_cause: Option<&String>,
    ) {
        let refusal = json!({ "plan_id": plan_id, "code": code, "fetch_cause": fetch_cause });
        if let Err(error) = self.audit(rules, "plan_refused", &refusal) {
            self.tell(Event::Warning(explain(&error)));
        }
    }

    pub(crate) fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }

    /// Gives the human the cause, and returns the code for the agent.
    pub(crate) fn refusal(&self, code: Code, cause: &Error) -> Code {
        self.tell(Event::Warning(explain(cause)));
        code
    }

    pub(crate) fn for_agent(&self, error: Error) -> Code {
        match error {
            Error::Refused(code) => code,
            other => self.refusal(Code::Fault, &other),
        }
    }
}

/// A value for each placeholder, if they all fit. One that fits is kept for later plans, and the
/// first that is kept stays.
fn values_for(plan: &Plan, mut typed: Typed, kept: &mut Typed) -> Option<Typed> {
    let values = plan.placeholders().into_iter().map(|(name, inputs)| {
        let value = kept.get(name).cloned().or_else(|| typed.remove(name))?;
        inputs.iter().all(|input| input.fits(&value)).then_some(())?;
        kept.insert(name.clone(), value.clone());
        Some((name.clone(), value))
    });
    values.collect()
}
