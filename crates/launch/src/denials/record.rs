//! The distinct denials of one launch, in memory and in the addon's log.

use std::time::Instant;

use stockade_permissions::denial::Denial;
use stockade_store::AddonLog;

use super::finding::Finding;

/// How many denials of one launch are kept in memory, and how many are logged. A program that
/// searches a closed tree is denied without end.
const MAX_DENIALS: usize = 200;
/// The denials that a failure shows are still logged up to this total, and warnings up to the next,
/// so that a flood of other denials cannot hide them.
const MAX_LOGGED_WITH_INFERRED: usize = 300;
const MAX_LOGGED_WITH_WARNINGS: usize = 400;

pub(super) struct Record {
    /// What the keeper and the relay have reported, oldest first.
    pub(super) reported: Vec<Occurrence>,
    log: Option<AddonLog>,
    logged: Vec<Denial>,
    /// How many new ones were dropped before they were taken.
    dropped: u64,
}

/// The latest occurrence of one denial.
pub(super) struct Occurrence {
    pub(super) finding: Finding,
    pub(super) at: Instant,
    /// Whether a note has named it, or has pointed to it.
    pub(super) is_noted: bool,
    /// Whether it is for the audit log even if no call fails, and has not been taken for that yet.
    is_new: bool,
    /// When the audit log last got this denial.
    recorded_at: Option<Instant>,
}

impl Record {
    pub(super) fn new(log: Option<AddonLog>) -> Self {
        Self { reported: Vec::new(), log, logged: Vec::new(), dropped: 0 }
    }

    pub(super) fn add_reported(&mut self, finding: Finding, is_refusal: bool) {
        let denial = &finding.denial;
        let recorded_at = self.occurrence_of(denial).and_then(|previous| previous.recorded_at);
        self.log_within(MAX_DENIALS, denial);
        self.reported.retain(|previous| previous.finding.denial != *denial);
        if self.reported.len() == MAX_DENIALS {
            // A warning is dropped only if there is nothing else to drop.
            let oldest = self.reported.iter().position(|other| !other.finding.denial.is_warning);
            let dropped = self.reported.remove(oldest.unwrap_or(0));
            self.dropped += u64::from(dropped.is_new);
        }
        let at = Instant::now();
        self.reported.push(Occurrence {
            finding,
            at,
            is_noted: false,
            is_new: is_refusal,
            recorded_at,
        });
    }

    pub(super) fn take_new(&mut self) -> (Vec<Denial>, u64) {
        let mut denials = Vec::new();
        for occurrence in &mut self.reported {
            if std::mem::take(&mut occurrence.is_new) {
                denials.push(occurrence.finding.denial.clone());
            }
        }
        (denials, std::mem::take(&mut self.dropped))
    }

    /// Returns false if the denial was recorded since it last happened, or since `since`.
    pub(super) fn mark_recorded(&mut self, denial: &Denial, since: Instant) -> bool {
        let Some(occurrence) = self.occurrence_of(denial) else { return true };
        occurrence.is_new = false;
        if occurrence.recorded_at >= Some(since.min(occurrence.at)) {
            return false;
        }
        occurrence.recorded_at = Some(Instant::now());
        true
    }

    fn occurrence_of(&mut self, denial: &Denial) -> Option<&mut Occurrence> {
        self.reported.iter_mut().find(|occurrence| occurrence.finding.denial == *denial)
    }

    /// Logs a denial that was worked out from a failure, so that `addon why` lists it.
    pub(super) fn log_inferred(&mut self, denial: &Denial) {
        self.log_within(MAX_LOGGED_WITH_INFERRED, denial);
    }

    fn log_within(&mut self, limit: usize, denial: &Denial) {
        let Some(log) = &self.log else { return };
        let limit = if denial.is_warning { MAX_LOGGED_WITH_WARNINGS } else { limit };
        if self.logged.len() >= limit || self.logged.contains(denial) {
            return;
        }
        self.logged.push(denial.clone());
        let line = serde_json::to_string(denial).unwrap_or_default() + "\n";
        // A log that cannot be written must not stop the addon.
        let _ = log.append(&line);
    }
}
