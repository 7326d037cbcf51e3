//! What one process of an addon has got wrong so far.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::log::Log;
use super::transcript::Source;

/// How many different notes one process may put in its log.
const MAX_LOGGED_NOTES: usize = 1000;

#[derive(Default)]
pub(super) struct Quirks {
    logged: RefCell<BTreeSet<String>>,
    /// The ids of the latest requests for a list that were not waited for any longer.
    overdue: RefCell<Vec<(&'static str, u64)>>,
    /// Set once such a request has been answered after all.
    is_slow: Cell<bool>,
    /// Set by the first answer that needs no repair.
    pub(super) has_answered_regularly: Cell<bool>,
}

impl Quirks {
    /// Logs a note once, since a server makes the same mistake in every message.
    pub(super) fn log(&self, log: &Log, note: &str) {
        let mut logged = self.logged.borrow_mut();
        if logged.len() < MAX_LOGGED_NOTES && logged.insert(note.to_owned()) {
            log.write(Source::Stockade, note.as_bytes());
        }
    }

    pub(super) fn note_overdue(&self, list: &'static str, id: u64) {
        let mut overdue = self.overdue.borrow_mut();
        overdue.retain(|(other, _)| *other != list);
        overdue.push((list, id));
    }

    /// Returns whether this answer is the first to show that the addon is only slow to list.
    pub(super) fn note_late_answer(&self, id: u64) -> bool {
        let was_overdue = self.overdue.borrow().iter().any(|(_, overdue)| *overdue == id);
        was_overdue && !self.is_slow.replace(true)
    }

    pub(super) fn is_slow(&self) -> bool {
        self.is_slow.get()
    }
}
