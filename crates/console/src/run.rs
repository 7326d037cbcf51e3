//! Runs an approved plan, and withholds the outcome until the schedule releases it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use stockade_diagnostics::explain;
use stockade_launch::Error as LaunchError;
use stockade_launch::oracle::{NoAnswer, Oracle, OracleOutcome};
use stockade_manifest::oracle::InputValues;
use stockade_policy::console::ConsoleSettings;
use stockade_policy::rules::Rules;
use stockade_store::audit::console::{ConsoleEvent, OracleRun};

use crate::budget::{self, Schedule};
use crate::code::Code;
use crate::error::Error;
use crate::event::Event;
use crate::protocol::{Answer, Progress};
use crate::shared::Shared;
use crate::source::Snapshot;
use crate::state::{Handle, Stage};
use crate::ticket::{FileState, Plan, Question, Terms};
use crate::{oracle, random};

/// An oracle's answer, and the detail that only the terminal is shown.
type DetailedAnswer = (Answer, String);

struct Answered {
    handle_id: String,
    answers: Vec<DetailedAnswer>,
}

/// Runs the plan, tells the terminal the outcome, and stores the outcome for the agent.
pub(crate) fn run(shared: &Shared, terms: &Terms, values: &InputValues) {
    let _only_run = shared.run_lock.lock();
    let (for_agent, for_terminal) = match try_run(shared, terms, values) {
        Ok(Answered { handle_id, answers }) => {
            let progress =
                Progress::Answered { handle: handle_id, answers: without_details(&answers) };
            (Ok(progress), Ok(answers))
        }
        Err(error) => {
            let code = shared.report_error(error);
            (Err(code), Err(code))
        }
    };
    let plan_id = &terms.plan.id;
    shared.notify_terminal(Event::Finished { plan_id: plan_id.clone(), outcome: for_terminal });
    if let Some(record) = shared.state().plan(plan_id) {
        record.advance(Stage::Done(for_agent));
    }
    shared.stage_changed.notify_all();
}

fn try_run(shared: &Shared, terms: &Terms, values: &InputValues) -> Result<Answered, Error> {
    let rules = shared.user.store.rules()?;
    let settings = &rules.config.console;
    let plan = &terms.plan;
    let oracles = load_approved_oracles(shared, &rules, plan)?;
    charge_handle(shared, settings, plan)?;

    // Everything that depends on the file, failures included, happens after the clock starts. No
    // error may return before the release time.
    let total_timeout = oracles.iter().map(Oracle::timeout).sum();
    let mut run = TimedRun {
        shared,
        rules: &rules,
        terms,
        started: Instant::now(),
        schedule: Schedule::covering(settings.release, total_timeout),
        charged_file: None,
    };
    let result = run.ask_all(&oracles, values);
    if let Err(Error::Refused(code)) = &result {
        let fetch_cause = match &terms.file {
            FileState::Hashed(_) => None,
            FileState::Unreadable(reason) => Some(reason.as_str()),
        };
        shared.audit_refusal(&rules, &plan.id, *code, fetch_cause);
    }
    run.wait_for_release();

    let answers = result?;
    let snapshot = run.charged_file.ok_or(Code::Fault)?;
    let handle_id = store_answers(shared, settings, plan, snapshot, without_details(&answers))?;
    Ok(Answered { handle_id, answers })
}

fn without_details(answers: &[DetailedAnswer]) -> Vec<Answer> {
    answers.iter().map(|(answer, _)| answer.clone()).collect()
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
        let oracle = oracle::admit(shared, rules, plan, &approved.identity.oracle)?;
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
fn store_answers(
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

/// The part of a run whose duration could tell the agent something about the file.
struct TimedRun<'a> {
    shared: &'a Shared,
    rules: &'a Rules,
    terms: &'a Terms,
    started: Instant,
    schedule: Schedule,
    /// The file, once its budget has been charged.
    charged_file: Option<Arc<Snapshot>>,
}

impl TimedRun<'_> {
    fn ask_all(
        &mut self,
        oracles: &[Oracle],
        values: &InputValues,
    ) -> Result<Vec<DetailedAnswer>, Error> {
        let plan = &self.terms.plan;
        let approved_sha256 = self.terms.file_sha256().ok_or(Code::FetchFailed)?;
        let file = match self.shared.snapshot(self.rules, plan) {
            Ok(file) if file.sha256 == approved_sha256 => file,
            _ => return Err(Code::Stale.into()),
        };
        let store = &self.shared.user.store;
        let max_answers = self.rules.config.console.max_answers_per_file;
        self.schedule =
            budget::reserve(store, max_answers, file.sha256, plan.cost(), self.schedule)?;
        self.charged_file = Some(Arc::clone(&file));

        let mut answers = Vec::new();
        for (oracle, question) in oracles.iter().zip(&plan.questions) {
            answers.push(self.ask(oracle, question, &file, values)?);
        }
        Ok(answers)
    }

    /// Runs one oracle, and writes the result to the audit log.
    fn ask(
        &self,
        oracle: &Oracle,
        question: &Question,
        file: &Snapshot,
        values: &InputValues,
    ) -> Result<DetailedAnswer, Error> {
        let inputs = question.input_values(values);
        let deadline = self.started + self.schedule.oracle_time_limit();
        let outcome =
            oracle.run(&self.shared.user, self.rules, &file.bytes, &inputs, Some(deadline));
        let (bit, cause) = match outcome.as_ref().map(|outcome| outcome.answer) {
            Ok(Ok(bit)) => (Some(bit), None),
            Ok(Err(cause)) => (None, Some(cause.label())),
            Err(_) => (None, Some("sandbox")),
        };
        let answer = Answer::new(question.identity.clone(), bit);
        let event = ConsoleEvent::Answer {
            oracle: &oracle.manifest.name,
            kind: "oracle",
            version: &oracle.manifest.version,
            plan_id: &self.terms.plan.id,
            binary_sha256: question.binary_sha256,
            file_sha256: file.sha256,
            file_size: file.bytes.len(),
            result: answer.result,
            cause,
            run: describe_run(&outcome),
        };
        self.shared.audit(self.rules, &event)?;
        let detail = outcome.map(|outcome| outcome.detail).unwrap_or_default();
        Ok((answer, detail))
    }

    /// Sleeps until the schedule's next release time, and then refunds the unused steps.
    fn wait_for_release(&self) {
        let release = self.schedule.release_after(self.started.elapsed());
        thread::sleep(release.time.saturating_sub(self.started.elapsed()));
        // A refund before the release would show other plans when the oracles had finished.
        if release.unused_steps > 0
            && let Some(file) = &self.charged_file
        {
            let store = &self.shared.user.store;
            if let Err(error) = budget::refund(store, file.sha256, release.unused_steps) {
                self.shared.warn(&error);
            }
        }
    }
}

fn describe_run(outcome: &Result<OracleOutcome, LaunchError>) -> OracleRun {
    match outcome {
        Err(error) => OracleRun::Failed { console_error: explain(error) },
        Ok(outcome) => OracleRun::Ended {
            stderr_bytes: outcome.stderr_bytes,
            duration_ms: outcome.took.as_millis() as u64,
            exit_code: match outcome.answer {
                Err(NoAnswer::ExitCode(code)) => Some(code),
                _ => None,
            },
            signal: match outcome.answer {
                Err(NoAnswer::Signal(signal)) => Some(signal),
                _ => None,
            },
        },
    }
}
