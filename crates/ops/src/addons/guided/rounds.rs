//! Starts a downloaded addon, round after round, for as long as the user grants it something new.

use std::cell::RefCell;

use stockade_diagnostics::with_causes;
use stockade_install::{Error as InstallError, ProbeError, Prober, Staged};
use stockade_launch::runtimes::unmet_node_range;
use stockade_permissions::Grants;
use stockade_policy::offer::Offer;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;

use super::attempt::{Attempt, command_to_repeat};
use super::likely_cause::LikelyCause;
use super::report::{Proposal, StartReport, all_denials};
use super::trial_failed::TrialFailed;
use crate::addons::grants::ChangeGrants;
use crate::consent::{Prompter, approve};
use crate::error::Error;
use crate::installer::Installer;
use crate::seen::Seen;

/// An addon can provoke denials without end, and must not wear the user down with them.
const MAX_STARTS: usize = 10;

/// How a front end takes its user through a trial start.
pub trait Guide {
    /// `None` unless a person is there, and has not asked to be left alone with `-y`.
    fn person(&self) -> Option<&dyn Prompter>;

    /// The words of the command that is running, which a message may tell the user to repeat.
    fn command(&self) -> &[String];

    /// Called before the first question of a round.
    fn show_start(&self, report: &StartReport);

    /// Called before the question about this grant.
    fn show_proposal(&self, plan: &ChangeGrants);
}

/// Succeeds once the addon starts and the user wants to grant no more. Returns what that last start
/// was denied, unless the user has been shown it.
pub(crate) fn start_guided(
    installer: &Installer,
    staged: &mut Staged,
    mut attempt: Attempt,
    guide: &dyn Guide,
) -> Result<Vec<Proposal>, Error> {
    let ops = &installer.ops;
    let command = command_to_repeat(ops, guide.command());
    let mut asked = Vec::new();
    let mut starts = 0;
    loop {
        let (failure, seen) = start(installer, staged)?;
        starts += 1;
        let report = StartReport::of(installer, staged, failure.as_ref(), &seen);
        if failure.is_some() {
            // This comes before any question, so that Ctrl-C at one loses nothing.
            let record = attempt.record(&staged.server, all_denials(&seen), command.clone());
            if let Err(error) = staged.keep_after_failure(installer.context(), record, &seen.log) {
                ops.warn(&format!("nothing is kept for the next try: {}", with_causes(&error)));
            }
        }

        let mut proposed = report.proposed_grants();
        proposed.retain(|grants| !asked.contains(grants));
        let person = guide.person().filter(|_| starts < MAX_STARTS && !proposed.is_empty());
        if let Some(person) = person {
            guide.show_start(&report);
            let granted = offer_each(installer, staged, &proposed, guide, person)?;
            asked.extend(proposed);
            if !granted.is_empty() {
                attempt.allowed.add(&granted);
                continue;
            }
        }

        let was_shown = person.is_some();
        let Some(reason) = failure else {
            let mut unseen = report.denied;
            unseen.retain(|proposal| !was_shown && !asked.contains(&proposal.denial.grants));
            return Ok(unseen);
        };
        return Err(Error::TrialFailed(Box::new(TrialFailed {
            is_installed: installer.rules.config.entry(&report.name).is_some(),
            has_download: staged.has_download(),
            unmet_node_range: unmet_node_range(ops.user(), &staged.server),
            likely_cause: LikelyCause::of(ops.user(), &staged.server, &seen.log),
            command: command.map(|command| command.words),
            allowed: attempt.allowed,
            report,
            reason,
            was_shown,
            purpose: attempt.purpose,
        })));
    }
}

/// Returns why the addon did not start, if it did not.
fn start(installer: &Installer, staged: &mut Staged) -> Result<(Option<ProbeError>, Seen), Error> {
    let prober = SeeingProber { installer, seen: RefCell::default() };
    staged.offer = None;
    let failure = match staged.probe(installer.context(), &prober) {
        Ok(()) => None,
        Err(InstallError::ProbeFailed { reason, .. }) => Some(reason),
        Err(error) => return Err(error.into()),
    };
    installer.ops.end_step();
    Ok((failure, prober.seen.into_inner()))
}

/// Asks about each grant, gives the addon those that the user agrees to, and returns them.
fn offer_each(
    installer: &Installer,
    staged: &mut Staged,
    proposed: &[Grants],
    guide: &dyn Guide,
    person: &dyn Prompter,
) -> Result<Grants, Error> {
    let ops = &installer.ops;
    let mut granted = Grants::default();
    for grants in proposed {
        // The grant before may cover this one, or may have made it unsafe.
        let Ok(Some(plan)) = ChangeGrants::propose(ops, staged.server.clone(), grants) else {
            continue;
        };
        guide.show_proposal(&plan);
        match approve(ops, plan, person) {
            Ok(approved) => {
                let plan = approved.into_plan();
                granted.add(&plan.gained());
                staged.change_grants(plan.change());
            }
            Err(Error::Declined) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(granted)
}

struct SeeingProber<'a> {
    installer: &'a Installer,
    seen: RefCell<Seen>,
}

impl Prober for SeeingProber<'_> {
    fn offer_of(&self, server: &ServerEntry, from: &Provenance) -> Result<Offer, ProbeError> {
        self.installer.start_once(server, from, &mut self.seen.borrow_mut())
    }
}
