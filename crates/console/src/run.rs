//! Runs an approved plan, and hands the outcome to the terminal and to the agent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stockade_launch::oracle::Oracle;
use stockade_manifest::oracle::InputValues;
use stockade_policy::console::ConsoleSettings;
use stockade_policy::rules::Rules;

use crate::code::Code;
use crate::error::Error;
use crate::event::{Event, OwnersAnswer};
use crate::protocol::{Answer, Identity, Progress};
use crate::shared::Shared;
use crate::source::Snapshot;
use crate::state::{Handle, Stage};
use crate::ticket::{Plan, Terms};
use crate::timed_run::TimedRun;
use crate::{oracle, random};

struct Answered {
    handle_id: String,
    answers: Vec<OwnersAnswer>,
}

/// Runs the plan, tells the terminal the outcome, and stores the outcome for the agent.
pub(crate) fn run(shared: &Shared, terms: &Terms, values: &InputValues) {
    let _only_run = shared.run_lock.lock();
    let (agents_outcome, owners_outcome) = match try_run(shared, terms, values) {
        Ok(Answered { handle_id, answers }) => {
            let progress = Progress::Answered { handle: handle_id, answers: for_agent(&answers) };
            (Ok(progress), Ok(answers))
        }
        Err(error) => {
            let code = shared.report_error(error);
            (Err(code), Err(code))
        }
    };
    let plan_id = &terms.plan.id;
    shared.notify_terminal(Event::Finished { plan_id: plan_id.clone(), outcome: owners_outcome });
    if let Some(record) = shared.state().plan(plan_id) {
        record.advance(Stage::Done(agents_outcome));
    }
    shared.stage_changed.notify_all();
}

fn try_run(shared: &Shared, terms: &Terms, values: &InputValues) -> Result<Answered, Error> {
    let rules = shared.user.store.rules()?;
    let settings = &rules.config.console;
    let plan = &terms.plan;
    let oracles = load_approved_oracles(shared, &rules, plan)?;
    charge_handle(shared, settings, plan)?;

    let (snapshot, answers) = TimedRun::run(shared, &rules, terms, &oracles, values)?;
    let handle_id = add_to_handle(shared, settings, plan, snapshot, for_agent(&answers))?;
    Ok(Answered { handle_id, answers })
}

fn for_agent(answers: &[OwnersAnswer]) -> Vec<Answer> {
    answers.iter().map(|owners| owners.answer.clone()).collect()
}

/// Loads the plan's oracles again, since an oracle may have been updated, yanked or revoked while
/// the plan waited.
fn load_approved_oracles(
    shared: &Shared,
    rules: &Rules,
    plan: &Plan,
) -> Result<Vec<Oracle>, Error> {
    let mut oracles = Vec::new();
    for approved in &plan.questions {
        let Identity { marketplace, oracle: name, official, .. } = &approved.identity;
        // An installed oracle may hide the bundled one of its name.
        let name = if *official { format!("{marketplace}/{name}") } else { name.clone() };
        let oracle = oracle::admit(shared, rules, plan, &name)?;
        if oracle::question(shared, &oracle, approved.bindings.clone())? != *approved {
            return Err(Code::Stale.into());
        }
        oracles.push(oracle);
    }
    Ok(oracles)
}

/// Adds the plan's cost to its handle, if the plan has a handle.
fn charge_handle(shared: &Shared, settings: &ConsoleSettings, plan: &Plan) -> Result<(), Code> {
    let Some(handle_id) = &plan.handle else { return Ok(()) };
    let mut state = shared.state();
    let handle = state.handle(handle_id, plan.requester.uid)?;
    let answers_spent = handle.answers_spent + plan.cost();
    if answers_spent > settings.max_plugins_per_handle {
        return Err(Code::TooManyOracles);
    }
    handle.answers_spent = answers_spent;
    Ok(())
}

/// Adds the answers to the plan's handle, or else to a new handle. Returns the handle's id.
fn add_to_handle(
    shared: &Shared,
    settings: &ConsoleSettings,
    plan: &Plan,
    snapshot: Arc<Snapshot>,
    answers: Vec<Answer>,
) -> Result<String, Error> {
    let mut state = shared.state();
    if let Some(handle_id) = &plan.handle {
        // The handle may have expired during the run.
        if let Ok(handle) = state.handle(handle_id, plan.requester.uid) {
            handle.answers.extend(answers);
        }
        return Ok(handle_id.clone());
    }
    let handle_id = random::id("f")?;
    state.add_handle(Handle {
        id: handle_id.clone(),
        uid: plan.requester.uid,
        source: plan.source.clone(),
        key: plan.key.clone(),
        snapshot,
        answers_spent: plan.cost(),
        answers,
        expires: Instant::now() + Duration::from_secs(settings.handle_ttl_secs),
    });
    Ok(handle_id)
}
