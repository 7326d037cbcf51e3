//! Makes the tickets of undecided plans, and applies a person's verdicts.

use std::collections::BTreeMap;

use stockade_manifest::oracle::{Input, InputValues};
use stockade_store::audit::console::{ConsoleEvent, Decider};
use stockade_types::Sha256Hash;

use crate::budget;
use crate::code::Code;
use crate::error::Error;
use crate::event::Event;
use crate::repeat::EarlierAnswers;
use crate::seal::OneUseKey;
use crate::shared::Shared;
use crate::state::Stage;
use crate::ticket::{FileState, Plan, Terms, Ticket, Verdict};

/// The ticket of the oldest plan that waits for a decision.
pub(crate) fn next_ticket(shared: &Shared) -> Result<Option<Ticket>, Error> {
    loop {
        let state = shared.state();
        let Some(record) = state.plans.iter().find(|record| record.is_undecided()) else {
            return Ok(None);
        };
        if let Stage::Shown { terms, .. } = &record.stage {
            let terms = Terms::clone(terms);
            drop(state);
            return make_ticket(shared, terms).map(Some);
        }
        let plan = Plan::clone(&record.plan);
        drop(state);
        // The state is unlocked while the file is read, so the oldest plan is looked up again.
        fix_terms(shared, plan)?;
    }
}

/// Hashes a new plan's file, and fixes the terms that the person will be shown.
///
/// The file is first read here, and not when the plan is submitted, so that the time of the
/// agent's reply tells nothing about the file.
fn fix_terms(shared: &Shared, plan: Plan) -> Result<(), Error> {
    let rules = shared.user.store.rules()?;
    let file = match shared.snapshot(&rules, &plan) {
        Ok(snapshot) => FileState::Hashed(snapshot.sha256),
        Err(error) => FileState::Unreadable(error.to_string()),
    };
    let key = OneUseKey::generate();
    let terms = Box::new(Terms { plan, file, one_use_key: key.public_key() });
    if let Some(record) = shared.state().plan(&terms.plan.id)
        && matches!(record.stage, Stage::New)
    {
        // `advance` is not used, because showing a plan must not extend its approval timeout.
        record.stage = Stage::Shown { terms, key };
    }
    Ok(())
}

fn make_ticket(shared: &Shared, terms: Terms) -> Result<Ticket, Error> {
    let store = &shared.user.store;
    let settings = store.config()?.console;
    let plan = &terms.plan;
    let (file_budget, repeats) = match terms.file_sha256() {
        Some(file) => (
            budget::remaining(store, settings.max_answers_per_file, file)?,
            EarlierAnswers::about(store, file)?.repeats_in(plan),
        ),
        None => (0, Vec::new()),
    };

    let mut state = shared.state();
    let mut handle_budget = settings.max_plugins_per_handle;
    if let Some(handle_id) = &plan.handle
        && let Ok(handle) = state.handle(handle_id, plan.requester.uid)
    {
        handle_budget = handle_budget.saturating_sub(handle.answers_spent);
    }
    let mut remembered = BTreeMap::new();
    for (placeholder, inputs) in plan.placeholders() {
        if let Some(value) = state.typed_values.get(placeholder) {
            remembered.insert(placeholder.clone(), fits_all(value, &inputs));
        }
    }
    Ok(Ticket { terms, file_budget, handle_budget, remembered, repeats })
}

/// Applies a verdict, provided that `terms_sha256` is the hash of the plan's terms.
pub(crate) fn decide(
    shared: &Shared,
    decider: &Decider,
    plan_id: &str,
    terms_sha256: Sha256Hash,
    verdict: Verdict,
) -> Result<(), Error> {
    let rules = shared.user.store.rules()?;
    let mut state = shared.state();
    let Some(Stage::Shown { terms, .. }) = state.plan(plan_id).map(|record| &record.stage) else {
        return Err(Error::NotPending);
    };
    if terms.sha256() != terms_sha256 {
        return Err(Error::OtherTerms);
    }
    let terms = terms.clone();

    let approved = matches!(verdict, Verdict::Approve(_));
    let reason = match &verdict {
        Verdict::Approve(_) => None,
        Verdict::Deny(reason) => Some(reason.as_str()),
    };
    let event = ConsoleEvent::Decision { decider, plan_id, approved, terms_sha256, reason };
    shared.audit(&rules, &event)?;
    let by = decider.name().to_owned();
    shared.notify_terminal(Event::Decided { plan_id: plan_id.to_owned(), approved, by });

    let stage = match verdict {
        Verdict::Deny(_) => Stage::Done(Err(Code::Denied)),
        Verdict::Approve(typed) => match take_values(&terms.plan, typed, &mut state.typed_values) {
            Ok(values) => Stage::Approved { terms, values },
            Err(code) => {
                shared.audit_refusal(&rules, plan_id, code, None);
                let plan_id = plan_id.to_owned();
                shared.notify_terminal(Event::Finished { plan_id, outcome: Err(code) });
                Stage::Done(Err(code))
            }
        },
    };
    if let Some(record) = state.plan(plan_id) {
        record.advance(stage);
    }
    shared.stage_changed.notify_all();
    Ok(())
}

/// Finds a value that fits for each of the plan's placeholders.
///
/// A `remembered` value wins over a newly `typed` value. A typed value that fits is remembered for
/// later plans.
fn take_values(
    plan: &Plan,
    mut typed: InputValues,
    remembered: &mut InputValues,
) -> Result<InputValues, Code> {
    let mut values = InputValues::new();
    for (placeholder, inputs) in plan.placeholders() {
        let value = match remembered.get(placeholder) {
            Some(value) => value.clone(),
            None => typed.remove(placeholder).ok_or(Code::InvalidInput)?,
        };
        if !fits_all(&value, &inputs) {
            return Err(Code::InvalidInput);
        }
        remembered.insert(placeholder.clone(), value.clone());
        values.insert(placeholder.clone(), value);
    }
    Ok(values)
}

fn fits_all(value: &str, inputs: &[&Input]) -> bool {
    inputs.iter().all(|input| input.fits(value))
}
