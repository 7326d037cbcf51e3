//! What one running process is denied, and which of that explains a failure.
//!
//! The keeper and the relay *report* the hosts and sockets that they refuse, and paths only while
//! those are watched. The other denials are *inferred* from a failure's own words:
//!
//! | Files | Job |
//! |---|---|
//! | `symptom`, `mentions`, `given`, `evidence` | Read a failure's lines and arguments |
//! | `infer`, `closed`, `programs`, `limits` | Check what those name against the grants and the host |
//! | `quotes` | Tell a failure in ordinary text from a good answer that quotes one |
//! | `relevance`, `harmless` | Tie a reported denial to a failure |
//! | `paths`, `hosts`, `sockets`, `scope` | Word a denial, and propose its grant |
//! | `explainer`, `record` | Choose the causes, and keep them for `addon why` |

mod closed;
mod evidence;
mod explainer;
mod failure;
mod finding;
mod given;
mod harmless;
mod hosts;
mod infer;
mod limits;
mod mentions;
mod paths;
mod programs;
mod quotes;
mod record;
mod relevance;
mod scope;
mod sockets;
mod surroundings;
mod symptom;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use stockade_egress::Refused;
use stockade_permissions::denial::{Denial, Explanation};
use stockade_sandbox::Support;
use stockade_store::AddonLog;

use self::explainer::Explainer;
pub use self::failure::{Argument, Failure, FailureKind};
pub(crate) use self::surroundings::Surroundings;

/// A longer answer is a result, whatever it quotes.
const MAX_UNFLAGGED_BYTES: usize = 16 * 1024;
/// How much of each end of such an answer is searched for the words of an error.
const SEARCHED_BYTES: usize = 384;

/// The denials of one launch. Clones share them. The default is that of a launch which is denied
/// nothing, or whose denials are not to be explained.
#[derive(Clone, Default)]
pub struct Denials(Option<Arc<Mutex<Explainer>>>);

impl Denials {
    pub(crate) fn new(surroundings: Surroundings, log: Option<AddonLog>) -> Self {
        Self(Some(Arc::new(Mutex::new(Explainer::new(surroundings, log)))))
    }

    pub fn can_explain(&self) -> bool {
        self.0.is_some()
    }

    /// Whether an answer that is not flagged as an error is worth [`Self::explain`]. Every good
    /// answer is put to this, so it touches no file and reads a bounded part of the answer.
    pub fn may_report_failure(&self, answer: &str, since: Instant) -> bool {
        let answer = answer.as_bytes();
        if !self.can_explain() || answer.len() > MAX_UNFLAGGED_BYTES {
            return false;
        }
        let has_symptom = if answer.len() <= 2 * SEARCHED_BYTES {
            symptom::has_plain_symptom(answer)
        } else {
            symptom::has_plain_symptom(&answer[..SEARCHED_BYTES])
                || symptom::has_plain_symptom(&answer[answer.len() - SEARCHED_BYTES..])
        };
        has_symptom || self.lock().is_some_and(|explainer| explainer.has_report_since(since))
    }

    /// Returns `None` if nothing suggests that the sandbox had a part in the failure.
    pub fn explain(&self, failure: &Failure<'_>) -> Option<Explanation> {
        self.lock()?.explain(failure)
    }

    /// What the keeper and the relay have reported, oldest first, but for the hosts that programs
    /// call beside their work.
    pub fn notable(&self) -> Vec<Denial> {
        self.lock().map(|explainer| explainer.notable()).unwrap_or_default()
    }

    /// The paths among the command's own arguments that are closed to it. Many servers start without
    /// opening those, and fail at their first call.
    pub fn closed_arguments(&self) -> Vec<Denial> {
        self.lock().map(|explainer| explainer.closed_arguments()).unwrap_or_default()
    }

    /// Words a root that a client has given the addon, if the addon may not read it.
    pub fn closed_root(&self, root: &Path) -> Option<Denial> {
        self.lock()?.closed_root(root)
    }

    /// What the keeper and the relay have refused since the last time, oldest first, and how many
    /// more there was no room for.
    pub fn take_new(&self) -> (Vec<Denial>, u64) {
        self.lock().map(|mut explainer| explainer.record.take_new()).unwrap_or_default()
    }

    /// Notes that the audit log has got a denial.
    pub fn mark_recorded(&self, denial: &Denial) {
        self.mark_unless_recorded(denial, Instant::now());
    }

    /// The same for a denial that explains a call which began at `since`. Returns false if the audit
    /// log has it already.
    pub fn mark_unless_recorded(&self, denial: &Denial, since: Instant) -> bool {
        self.lock().is_none_or(|mut explainer| explainer.record.mark_recorded(denial, since))
    }

    pub(crate) fn add_report(&self, refused: Refused) {
        if let Some(mut explainer) = self.lock() {
            explainer.add_report(refused);
        }
    }

    /// Only the keeper knows for sure which of the kernel's features a launch has.
    pub(crate) fn set_support(&self, support: Support) {
        if let Some(mut explainer) = self.lock() {
            explainer.set_support(support);
        }
    }

    fn lock(&self) -> Option<MutexGuard<'_, Explainer>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
