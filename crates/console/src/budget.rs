//! How much may be told about a file, and when.
//!
//! The moment at which answers leave says something too. So they leave only 1, 2, 4, 8… seconds
//! after their run starts, and each step past the first costs an answer.

use std::time::Duration;

use stockade_policy::console::{ConsoleSettings, Release};
use stockade_store::Store;

use crate::{Code, Error};

pub(crate) const FIRST_STEP: Duration = Duration::from_secs(1);
/// Oracles are stopped this long before the last moment, which leaves time to record their end.
const WINDING_UP: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// With this many steps paid for, past the first.
    Steps(u32),
    Deadline(Duration),
}

impl Schedule {
    /// `timeouts` is the sum of the manifests'.
    pub(crate) fn unbounded(release: Release, timeouts: Duration) -> Self {
        match release {
            Release::Steps => Self::Steps(steps_to(timeouts + FIRST_STEP)),
            Release::Deadline => Self::Deadline(timeouts + FIRST_STEP),
        }
    }

    pub(crate) fn cut_off(self) -> Duration {
        self.release_after(Duration::MAX).0 - WINDING_UP
    }

    /// When to release what was ready after `elapsed`, and how many paid steps that leaves unused.
    pub(crate) fn release_after(self, elapsed: Duration) -> (Duration, u64) {
        match self {
            Self::Deadline(deadline) => (deadline, 0),
            Self::Steps(paid) => {
                let steps = steps_to(elapsed).min(paid);
                (FIRST_STEP * (1 << steps), (paid - steps).into())
            }
        }
    }
}

fn steps_to(time: Duration) -> u32 {
    (0..31).find(|steps| time <= FIRST_STEP * (1 << steps)).unwrap_or(31)
}

pub(crate) fn left(store: &Store, settings: &ConsoleSettings, file: &str) -> Result<u64, Error> {
    Ok(settings
        .max_answers_per_file
        .saturating_sub(store.answers_spent()?.remove(file).unwrap_or(0)))
}

/// Pays for the answers and for every step that may be needed, before anything runs, so that
/// neither a crash nor another run can overdraw. Returns the schedule that the file can afford.
pub(crate) fn reserve(
    store: &Store,
    most: u64,
    file: &str,
    cost: u64,
    wanted: Schedule,
) -> Result<Schedule, Error> {
    let store = store.lock()?;
    let mut all = store.answers_spent()?;
    let spent = all.entry(file.to_owned()).or_default();
    let spare = most.checked_sub(spent.saturating_add(cost)).ok_or(Code::BudgetSpent)?;
    let schedule = match wanted {
        Schedule::Steps(steps) => Schedule::Steps(steps.min(spare.try_into().unwrap_or(u32::MAX))),
        deadline => deadline,
    };
    *spent += cost + schedule.release_after(Duration::ZERO).1;
    Ok(store.save_answers_spent(all).map(|()| schedule)?)
}

pub(crate) fn refund(store: &Store, file: &str, steps: u64) -> Result<(), Error> {
    let store = store.lock()?;
    let mut all = store.answers_spent()?;
    all.entry(file.to_owned()).and_modify(|spent| *spent = spent.saturating_sub(steps));
    Ok(store.save_answers_spent(all)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const THIRTY: Duration = Duration::from_secs(30);

    #[test]
    fn answers_leave_at_doubling_steps_or_at_the_deadline() {
        let [steps, deadline] =
            [Release::Steps, Release::Deadline].map(|how| Schedule::unbounded(how, THIRTY));
        for (ready_ms, leaves, unused) in
            [(0, 1, 5), (1000, 1, 5), (1001, 2, 4), (4500, 8, 2), (99_000, 32, 0)]
        {
            let ready = Duration::from_millis(ready_ms);
            assert_eq!(steps.release_after(ready), (Duration::from_secs(leaves), unused));
            assert_eq!(deadline.release_after(ready), (Duration::from_secs(31), 0));
        }
    }

    #[test]
    fn a_run_gets_only_the_steps_that_its_file_can_pay_for() {
        let folder = tempfile::tempdir().unwrap();
        let (store, wanted) =
            (Store::at(folder.path()), Schedule::unbounded(Release::Steps, THIRTY));
        assert_eq!(reserve(&store, 10, "a", 3, wanted).unwrap(), Schedule::Steps(5));
        assert_eq!(reserve(&store, 10, "a", 1, wanted).unwrap(), Schedule::Steps(1));
        assert!(matches!(
            reserve(&store, 10, "a", 1, wanted),
            Err(Error::Refused(Code::BudgetSpent))
        ));
        refund(&store, "a", 1).unwrap();
        assert_eq!(reserve(&store, 10, "a", 1, wanted).unwrap(), Schedule::Steps(0));
    }
}
