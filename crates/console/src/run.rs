//! Runs an approved plan, and holds its outcome back until the schedule lets it leave.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use stockade_diagnostics::explain;
use stockade_launch::oracle::{Cause, Oracle};
use stockade_manifest::oracle::Typed;
use stockade_policy::rules::Rules;

use crate::budget::{self, Schedule};
use crate::protocol::{Answer, Progress};
use crate::source::Snapshot;
use crate::state::{Handle, Stage};
use crate::{Code, Console, Error, Event, Plan, Question, Terms, new_id};

/// Each answer with its detail.
type Results = Vec<(Answer, String)>;

/// One run, from the moment that its clock starts.
struct Run<'a> {
    console: &'a Console,
    rules: &'a Rules,
    terms: &'a Terms,
    started: Instant,
    schedule: Schedule,
    /// Set once the file's budget has been charged.
    paid_for: Option<Arc<Snapshot>>,
}

impl Console {
    pub(crate) fn run(&self, terms: &Terms, values: &Typed) {
        let (plan, _turn) = (&terms.plan, self.turn.lock());
        let outcome = self.try_run(terms, values).map_err(|error| self.for_agent(error));
        let told = outcome.clone().map(|(handle, results)| Progress::Answered {
            handle,
            answers: results.into_iter().map(|(answer, _)| answer).collect(),
        });
        self.tell(Event::Finished {
            plan_id: plan.id.clone(),
            outcome: outcome.map(|(_, results)| results),
        });
        self.state().entry(&plan.id).map(|entry| entry.advance(Stage::Done(told)));
        self.changed.notify_all();
    }

    /// Returns the handle too.
    fn try_run(&self, terms: &Terms, values: &Typed) -> Result<(String, Results), Error> {
        let (rules, plan) = (&self.user.store.rules()?, &terms.plan);
        let settings = &rules.config.console;
        let oracles = self.approved_oracles(rules, plan)?;
        if let Some(id) = &plan.handle {
            let mut state = self.state();
            let handle = state.handle(id, plan.requester.uid)?;
            let spent = Some(handle.spent + plan.cost())
                .filter(|spent| *spent <= settings.max_plugins_per_handle);
            handle.spent = spent.ok_or(Code::TooManyOracles)?;
        }

        // All that depends on the file happens on the clock, failures included.
        let schedule =
            Schedule::unbounded(settings.release, oracles.iter().map(Oracle::timeout).sum());
        let mut run =
            Run { console: self, rules, terms, started: Instant::now(), schedule, paid_for: None };
        let results = run.ask_all(&oracles, values);
        if let Err(Error::Refused(code)) = &results {
            self.audit_refusal(rules, &plan.id, *code, terms.file.as_ref().err());
        }
        let snapshot = run.wait_for_release();
        let (results, snapshot) = (results?, snapshot.ok_or(Code::Fault)?);
        let answers = results.iter().map(|(answer, _)| answer.clone());

        let mut state = self.state();
        if let Some(id) = &plan.handle {
            state
                .handle(id, plan.requester.uid)
                .into_iter()
                .for_each(|handle| handle.answers.extend(answers.clone()));
            return Ok((id.clone(), results));
        }
        let id = new_id("f")?;
        state.add_handle(Handle {
            id: id.clone(),
            uid: plan.requester.uid,
            source: plan.source.clone(),
            key: plan.key.clone(),
            snapshot,
            spent: plan.cost(),
            answers: answers.collect(),
            expires: Instant::now() + Duration::from_secs(settings.handle_ttl_secs),
        });
        Ok((id, results))
    }

    /// Read afresh, since one may have been updated, yanked or revoked during the wait.
    fn approved_oracles(&self, rules: &Rules, plan: &Plan) -> Result<Vec<Oracle>, Error> {
        let unchanged = |approved: &Question| {
            let oracle = self.admitted(rules, plan, &approved.identity.oracle)?;
            let is_same = self.question(&oracle, approved.bindings.clone())? == *approved;
            is_same.then_some(oracle).ok_or(Code::Stale.into())
        };
        plan.questions.iter().map(unchanged).collect()
    }
}

impl Run<'_> {
    fn ask_all(&mut self, oracles: &[Oracle], values: &Typed) -> Result<Results, Error> {
        let Self { console, rules, terms: Terms { plan, file, .. }, .. } = *self;
        let approved = file.as_ref().map_err(|_| Code::FetchFailed)?;
        let snapshot = console
            .snapshot(rules, plan)
            .ok()
            .filter(|now| now.sha256 == *approved)
            .ok_or(Code::Stale)?;
        let most = rules.config.console.max_answers_per_file;
        self.schedule =
            budget::reserve(&console.user.store, most, approved, plan.cost(), self.schedule)?;
        self.paid_for = Some(Arc::clone(&snapshot));
        let ask = |(oracle, question): (&Oracle, &Question)| {
            let slots = question
                .slots()
                .filter_map(|(name, input)| Some((input.name.clone(), values.get(name)?.clone())));
            self.ask(oracle, question, &snapshot, &slots.collect())
        };
        oracles.iter().zip(&plan.questions).map(ask).collect()
    }

    fn ask(
        &self,
        oracle: &Oracle,
        question: &Question,
        file: &Snapshot,
        inputs: &Typed,
    ) -> Result<(Answer, String), Error> {
        let Self { console, rules, terms, .. } = *self;
        let ran = oracle.run(
            (&console.user, rules),
            &file.bytes,
            inputs,
            Some(self.started + self.schedule.cut_off()),
        );
        let answer = Answer::new(
            question.identity.clone(),
            ran.as_ref().ok().and_then(|ran| ran.answer.ok()),
        );
        let mut record = json!({
            "addon": oracle.manifest.name, "kind": "oracle", "version": oracle.manifest.version,
            "plan_id": terms.plan.id, "binary_sha256": question.binary_sha256,
            "sha256": file.sha256, "size": file.bytes.len(), "result": answer.result,
        });
        match &ran {
            Err(error) => {
                (record["cause"], record["console_error"]) =
                    ("sandbox".into(), explain(error).into())
            }
            Ok(ran) => {
                record["cause"] = ran.answer.err().map(Cause::label).into();
                (record["stderr_bytes"], record["duration_ms"]) =
                    (ran.stderr_bytes.into(), (ran.took.as_millis() as u64).into());
                match ran.answer {
                    Err(Cause::ExitCode(code)) => record["exit_code"] = code.into(),
                    Err(Cause::Signal(signal)) => record["signal"] = signal.into(),
                    _ => {}
                }
            }
        }
        console.audit(rules, "answer", &record)?;
        Ok((answer, ran.map(|ran| ran.detail).unwrap_or_default()))
    }

    /// Returns the file, if it was paid for.
    fn wait_for_release(self) -> Option<Arc<Snapshot>> {
        let (release, unused) = self.schedule.release_after(self.started.elapsed());
        thread::sleep(release.saturating_sub(self.started.elapsed()));
        // Only now: an earlier refund would show other plans when the oracles had finished.
        if let Some(file) = self.paid_for.as_ref().filter(|_| unused > 0)
            && let Err(error) = budget::refund(&self.console.user.store, &file.sha256, unused)
        {
            self.console.tell(Event::Warning(explain(&error)));
        }
        self.paid_for
    }
}
