//! How many answers an agent may get about one file, and when the answers are released.
//!
//! The time at which answers arrive could tell the agent something about the file too. So answers
//! are released only 1, 2, 4, 8… seconds after their run starts, and each step after the first
//! costs one answer. The alternative is one fixed deadline, which costs nothing.

use std::time::Duration;

use stockade_policy::console::Release;
use stockade_store::Store;
use stockade_types::Sha256Hash;

use crate::code::Code;
use crate::error::Error;

const FIRST_STEP: Duration = Duration::from_secs(1);
/// With more steps, the multiplier of `FIRST_STEP` would overflow.
const MAX_STEPS: u32 = 31;
/// Oracles are stopped this long before the last release time, which leaves time to record how
/// they ended.
const STOP_MARGIN: Duration = Duration::from_millis(200);

/// The times at which a run's outcome may be released.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// At the step that follows the `free` ones, or at one of `paid` further steps.
    Steps {
        free: u32,
        paid: u32,
    },
    Deadline(Duration),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ReleasePoint {
    /// The time since the start of the run.
    pub(crate) time: Duration,
    /// The steps that were paid for and not needed.
    pub(crate) unused_steps: u64,
}

impl Schedule {
    /// A schedule that lets every oracle use its whole timeout, regardless of the file's budget.
    pub(crate) fn covering(release: Release, total_timeout: Duration) -> Self {
        let needed = total_timeout + FIRST_STEP;
        match release {
            Release::Steps => Self::Steps { free: 0, paid: steps_to_reach(needed) },
            Release::Deadline => Self::Deadline(needed),
        }
    }

    /// How long after the start of the run any oracle that still runs is stopped.
    pub(crate) fn oracle_time_limit(self) -> Duration {
        let last_release = match self {
            Self::Steps { free, paid } => time_of_step(free + paid),
            Self::Deadline(deadline) => deadline,
        };
        last_release - STOP_MARGIN
    }

    /// When to release an outcome that was ready after `elapsed`.
    pub(crate) fn release_after(self, elapsed: Duration) -> ReleasePoint {
        match self {
            Self::Deadline(deadline) => ReleasePoint { time: deadline, unused_steps: 0 },
            Self::Steps { free, paid } => {
                let used = steps_to_reach(elapsed).saturating_sub(free).min(paid);
                ReleasePoint { time: time_of_step(free + used), unused_steps: (paid - used).into() }
            }
        }
    }

    /// The answers that the schedule costs if every step is used.
    fn max_cost(self) -> u64 {
        match self {
            Self::Steps { paid, .. } => paid.into(),
            Self::Deadline(_) => 0,
        }
    }
}

fn time_of_step(step: u32) -> Duration {
    FIRST_STEP * (1 << step)
}

fn steps_to_reach(time: Duration) -> u32 {
    (0..MAX_STEPS).find(|step| time <= time_of_step(*step)).unwrap_or(MAX_STEPS)
}

/// The answers that are left for the file with this hash.
pub(crate) fn remaining(store: &Store, max_answers: u64, file: Sha256Hash) -> Result<u64, Error> {
    let spent = store.answers_spent()?.get(&file.to_string()).copied().unwrap_or(0);
    Ok(max_answers.saturating_sub(spent))
}

/// What a run would cost its file.
pub(crate) struct Charge {
    /// The answers that are not repeats.
    pub(crate) answers: u64,
    /// How long the repeats took when they were new. The steps that this fills are free.
    pub(crate) repeated_time: Duration,
    pub(crate) wanted: Schedule,
}

/// Charges the file for the answers, and for as many of the wanted steps as the file can afford.
/// Returns the schedule that was paid for.
///
/// The whole charge is made before anything runs, so that neither a crash nor another run can
/// overdraw the budget.
pub(crate) fn reserve(
    store: &Store,
    max_answers: u64,
    file: Sha256Hash,
    Charge { answers, repeated_time, wanted }: Charge,
) -> Result<Schedule, Error> {
    let store = store.lock()?;
    let mut spent_by_file = store.answers_spent()?;
    let spent = spent_by_file.entry(file.to_string()).or_default();
    let spare = max_answers.saturating_sub(*spent).checked_sub(answers).ok_or(Code::BudgetSpent)?;
    let schedule = match wanted {
        Schedule::Steps { paid: wanted, .. } => {
            let free = steps_to_reach(repeated_time);
            let needed = if answers == 0 { 0 } else { wanted.saturating_sub(free) };
            Schedule::Steps { free, paid: needed.min(spare.try_into().unwrap_or(u32::MAX)) }
        }
        Schedule::Deadline(_) => wanted,
    };
    *spent += answers + schedule.max_cost();
    store.save_answers_spent(spent_by_file)?;
    Ok(schedule)
}

pub(crate) fn refund(store: &Store, file: Sha256Hash, steps: u64) -> Result<(), Error> {
    let store = store.lock()?;
    let mut spent_by_file = store.answers_spent()?;
    if let Some(spent) = spent_by_file.get_mut(&file.to_string()) {
        *spent = spent.saturating_sub(steps);
    }
    Ok(store.save_answers_spent(spent_by_file)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);

    #[test]
    fn answers_leave_at_doubling_steps_or_at_the_deadline() {
        let steps = Schedule::covering(Release::Steps, TIMEOUT);
        let deadline = Schedule::covering(Release::Deadline, TIMEOUT);
        let at =
            |secs, unused_steps| ReleasePoint { time: Duration::from_secs(secs), unused_steps };
        for (ready_ms, release_secs, unused_steps) in
            [(0, 1, 5), (1000, 1, 5), (1001, 2, 4), (4500, 8, 2), (99_000, 32, 0)]
        {
            let ready = Duration::from_millis(ready_ms);
            assert_eq!(steps.release_after(ready), at(release_secs, unused_steps));
            assert_eq!(deadline.release_after(ready), at(31, 0));
        }
    }

    #[test]
    fn a_run_gets_only_the_steps_that_its_file_can_pay_for() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        let file = Sha256Hash::of("a");
        let wanted = Schedule::covering(Release::Steps, TIMEOUT);
        let reserve = |answers, repeated_secs| {
            let repeated_time = Duration::from_secs(repeated_secs);
            reserve(&store, 10, file, Charge { answers, repeated_time, wanted })
        };
        let steps = |free, paid| Schedule::Steps { free, paid };
        assert_eq!(reserve(3, 0).unwrap(), steps(0, 5));
        assert_eq!(reserve(1, 0).unwrap(), steps(0, 1));
        assert!(matches!(reserve(1, 0), Err(Error::Refused(Code::BudgetSpent))));
        refund(&store, file, 1).unwrap();
        assert_eq!(reserve(1, 0).unwrap(), steps(0, 0));

        // Repeats that took 3 s fill two steps, which are free.
        assert_eq!(reserve(0, 3).unwrap(), steps(2, 0));
        refund(&store, file, 10).unwrap();
        assert_eq!(reserve(1, 3).unwrap(), steps(2, 3));
        assert_eq!(remaining(&store, 10, file).unwrap(), 6);
    }
}
