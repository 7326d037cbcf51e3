//! The trial start of `add` and `import`, which offers an addon what it was denied and tries again.

mod attempt;
mod likely_cause;
mod next_try;
mod report;
mod rounds;
mod trial_failed;

pub(crate) use self::attempt::{Attempt, Purpose};
pub use self::next_try::{AllowInNextTry, NextTry, next_try};
pub use self::report::{Proposal, StartReport};
pub use self::rounds::Guide;
pub(crate) use self::rounds::start_guided;
pub use self::trial_failed::TrialFailed;
