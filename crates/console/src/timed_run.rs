//! The part of a run whose duration could tell the agent something about the file. Its outcome is
//! withheld until the schedule releases it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use stockade_diagnostics::explain;
use stockade_launch::oracle::{NoAnswer, Oracle};
use stockade_manifest::oracle::InputValues;
use stockade_policy::rules::Rules;
use stockade_store::audit::console::{ConsoleEvent, OracleRun};
use stockade_store::{StoredAnswer, StoredFailure};

use crate::budget::{self, Charge, Schedule};
use crate::code::Code;
use crate::error::Error;
use crate::event::OwnersAnswer;
use crate::protocol::Answer;
use crate::repeat::{self, EarlierAnswers};
use crate::shared::Shared;
use crate::source::Snapshot;
use crate::ticket::{FileState, Question, Terms};

pub(crate) struct TimedRun<'a> {
    shared: &'a Shared,
    rules: &'a Rules,
    terms: &'a Terms,
    started: Instant,
    /// The time that the repeats took when they were new, which counts as spent in this run too.
    repeated_time: Duration,
    schedule: Schedule,
    /// The file, once its budget has been charged.
    charged_file: Option<Arc<Snapshot>>,
}

/// How one question turned out.
struct Asked {
    result: Result<bool, StoredFailure>,
    run: OracleRun,
    detail: String,
}

impl<'a> TimedRun<'a> {
    /// Returns the content that was asked about, with the answers.
    pub(crate) fn run(
        shared: &'a Shared,
        rules: &'a Rules,
        terms: &'a Terms,
        oracles: &[Oracle],
        values: &InputValues,
    ) -> Result<(Arc<Snapshot>, Vec<OwnersAnswer>), Error> {
        // Everything that depends on the file, failures included, happens after the clock starts.
        // No error may return before the release time.
        let total_timeout = oracles.iter().map(Oracle::timeout).sum();
        let mut run = Self {
            shared,
            rules,
            terms,
            started: Instant::now(),
            repeated_time: Duration::ZERO,
            schedule: Schedule::covering(rules.config.console.release, total_timeout),
            charged_file: None,
        };
        let result = run.ask_all(oracles, values);
        if let Err(Error::Refused(code)) = &result {
            let fetch_cause = match &terms.file {
                FileState::Hashed(_) => None,
                FileState::Unreadable(reason) => Some(reason.as_str()),
            };
            shared.audit_refusal(rules, &terms.plan.id, *code, fetch_cause);
        }
        run.wait_for_release();

        let answers = result?;
        Ok((run.charged_file.ok_or(Code::Fault)?, answers))
    }

    fn ask_all(
        &mut self,
        oracles: &[Oracle],
        values: &InputValues,
    ) -> Result<Vec<OwnersAnswer>, Error> {
        let plan = &self.terms.plan;
        let approved_sha256 = self.terms.file_sha256().ok_or(Code::FetchFailed)?;
        let file = match self.shared.snapshot(self.rules, plan) {
            Ok(file) if file.sha256 == approved_sha256 => file,
            _ => return Err(Code::Stale.into()),
        };
        let earlier = EarlierAnswers::about(&self.shared.user.store, file.sha256)?;
        self.charge(&file, &earlier)?;

        let mut answers = Vec::new();
        for (oracle, question) in oracles.iter().zip(&plan.questions) {
            let asked = match earlier.get(question) {
                Some(stored) => Asked {
                    result: stored.result.clone(),
                    run: OracleRun::Repeated { repeats: stored.plan_id.clone() },
                    detail: String::new(),
                },
                None => self.run_oracle(oracle, question, &file, values),
            };
            answers.push(self.audit(oracle, question, &file, asked)?);
        }
        Ok(answers)
    }

    fn charge(&mut self, file: &Arc<Snapshot>, earlier: &EarlierAnswers) -> Result<(), Error> {
        let plan = &self.terms.plan;
        let repeated_time = earlier.duration_of(plan);
        let answers = plan.cost() - earlier.repeats_in(plan).len() as u64;
        let charge = Charge { answers, repeated_time, wanted: self.schedule };
        let max_answers = self.rules.config.console.max_answers_per_file;
        self.schedule = budget::reserve(&self.shared.user.store, max_answers, file.sha256, charge)?;
        self.repeated_time = repeated_time;
        self.charged_file = Some(Arc::clone(file));
        Ok(())
    }

    fn run_oracle(
        &self,
        oracle: &Oracle,
        question: &Question,
        file: &Snapshot,
        values: &InputValues,
    ) -> Asked {
        let inputs = question.input_values(values);
        let time_limit = self.schedule.oracle_time_limit().saturating_sub(self.repeated_time);
        let deadline = Some(self.started + time_limit);
        let outcome =
            match oracle.run(&self.shared.user, self.rules, &file.bytes, &inputs, deadline) {
                Ok(outcome) => outcome,
                Err(error) => {
                    let reason = explain(&error);
                    return Asked {
                        result: Err(StoredFailure {
                            cause: "sandbox".into(),
                            reason: reason.clone(),
                        }),
                        run: OracleRun::Failed { console_error: reason },
                        detail: String::new(),
                    };
                }
            };
        let no_answer = outcome.answer.as_ref().err();
        let duration_ms = outcome.took.as_millis() as u64;
        let result = outcome.answer.clone().map_err(|no_answer| StoredFailure {
            cause: no_answer.label().to_owned(),
            reason: no_answer.to_string(),
        });
        // An oracle that was stopped or killed may do better next time.
        if !matches!(no_answer, Some(NoAnswer::Timeout | NoAnswer::Signal(_))) {
            self.store_for_repeats(question, file, result.clone(), duration_ms);
        }
        let run = OracleRun::Ended {
            stderr_bytes: outcome.stderr_bytes,
            duration_ms,
            exit_code: no_answer.and_then(NoAnswer::exit_code),
            signal: no_answer.and_then(NoAnswer::signal),
        };
        Asked { result, run, detail: outcome.detail }
    }

    /// If this fails, the answer stands, and a repeat is charged as a new question.
    fn store_for_repeats(
        &self,
        question: &Question,
        file: &Snapshot,
        result: Result<bool, StoredFailure>,
        duration_ms: u64,
    ) {
        let plan = &self.terms.plan;
        let answer = StoredAnswer {
            oracle: question.identity.oracle.clone(),
            plan_id: plan.id.clone(),
            file: format!("{}/{}", plan.source, plan.key),
            result,
            duration_ms,
        };
        let store = &self.shared.user.store;
        if let Err(error) = repeat::store_answer(store, file.sha256, question, answer) {
            self.shared.warn(&error);
        }
    }

    /// Writes the answer to the audit log. Only an answer that is in the log may be given.
    fn audit(
        &self,
        oracle: &Oracle,
        question: &Question,
        file: &Snapshot,
        Asked { result, run, detail }: Asked,
    ) -> Result<OwnersAnswer, Error> {
        let answer = Answer::new(question.identity.clone(), result.as_ref().ok().copied());
        let failure = result.err();
        let is_repeat = matches!(run, OracleRun::Repeated { .. });
        let event = ConsoleEvent::Answer {
            oracle: &oracle.manifest.name,
            kind: "oracle",
            version: &oracle.manifest.version,
            plan_id: &self.terms.plan.id,
            binary_sha256: question.binary_sha256,
            file_sha256: file.sha256,
            file_size: file.bytes.len(),
            result: answer.result,
            cause: failure.as_ref().map(|failure| failure.cause.as_str()),
            reason: failure.as_ref().map(|failure| failure.reason.as_str()),
            run,
        };
        self.shared.audit(self.rules, &event)?;
        let reason = failure.map(|failure| failure.reason);
        Ok(OwnersAnswer { answer, reason, is_repeat, detail })
    }

    /// Sleeps until the schedule's next release time, and then refunds the unused steps.
    fn wait_for_release(&self) {
        let release = self.schedule.release_after(self.started.elapsed() + self.repeated_time);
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
