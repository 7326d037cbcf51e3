//! The denials of one running process.

mod harmless;
mod proposal;

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use stockade_egress::Refused;
use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;
use stockade_redact::Redactor;
use stockade_store::AddonLog;

pub(crate) use self::proposal::Explainer;

/// How many denials of one launch are kept in memory, and how many are logged. A program that
/// searches a closed tree is denied without end.
const MAX_DENIALS: usize = 200;
/// Warnings are still logged after [`MAX_DENIALS`], up to this total, so that a flood of other
/// denials cannot hide a warning.
const MAX_LOGGED_WITH_WARNINGS: usize = 2 * MAX_DENIALS;

/// The distinct denials of one launch, oldest first. Clones share one list.
#[derive(Clone, Default)]
pub struct Denials(Arc<Mutex<Vec<Occurrence>>>);

/// The latest occurrence of one denial.
struct Occurrence {
    denial: Denial,
    at: Instant,
    is_reported: bool,
}

/// Turns what the sandbox and the relay refuse into denials, and keeps and logs those.
pub(crate) struct DenialRecorder {
    denials: Denials,
    explainer: Explainer,
    redactor: Redactor,
    log: Option<AddonLog>,
    logged_count: Cell<usize>,
}

impl Denials {
    /// Returns the denials from `since` on or, if there are none, the older denials that have not
    /// been reported. Those returned count as reported from then on.
    pub fn take(&self, since: Instant) -> Vec<Denial> {
        let mut occurrences = self.lock();
        let has_recent = occurrences.iter().any(|occurrence| occurrence.at >= since);
        let mut taken = Vec::new();
        for occurrence in occurrences.iter_mut() {
            let is_taken =
                if has_recent { occurrence.at >= since } else { !occurrence.is_reported };
            if is_taken {
                occurrence.is_reported = true;
                taken.push(occurrence.denial.clone());
            }
        }
        taken
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Occurrence>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DenialRecorder {
    pub(crate) fn new(
        denials: Denials,
        explainer: Explainer,
        redactor: Redactor,
        log: Option<AddonLog>,
    ) -> Self {
        Self { denials, explainer, redactor, log, logged_count: Cell::new(0) }
    }

    pub(crate) fn record(&self, refused: Refused) {
        let Some(denial) = self.explainer.explain(refused) else { return };
        let denial = self.without_secrets(denial);
        let mut occurrences = self.denials.lock();
        if let Some(previous) = occurrences.iter().position(|other| other.denial == denial) {
            occurrences.remove(previous);
        } else {
            self.log(&denial);
            if occurrences.len() == MAX_DENIALS {
                // A warning is dropped only if there is nothing else to drop.
                let oldest = occurrences.iter().position(|other| !other.denial.is_warning);
                occurrences.remove(oldest.unwrap_or(0));
            }
        }
        occurrences.push(Occurrence { denial, at: Instant::now(), is_reported: false });
    }

    /// Masks a secret that the addon has spelt into a path or a host's name. The proposed grants
    /// would hold the same secret, so they are then dropped.
    fn without_secrets(&self, denial: Denial) -> Denial {
        let masked = self.redactor.text(&denial.what).into_owned();
        if masked == denial.what {
            return denial;
        }
        Denial { what: masked, grants: Grants::default(), is_warning: denial.is_warning }
    }

    fn log(&self, denial: &Denial) {
        let Some(log) = &self.log else { return };
        let limit = if denial.is_warning { MAX_LOGGED_WITH_WARNINGS } else { MAX_DENIALS };
        if self.logged_count.get() >= limit {
            return;
        }
        self.logged_count.update(|count| count + 1);
        let line = serde_json::to_string(denial).unwrap_or_default() + "\n";
        // A log that cannot be written must not stop the addon.
        let _ = log.append(&line);
    }
}
