//! Finds the request that an error without an id answers. No I/O happens here.
//!
//! Some servers write `"id": null` in every error. Others answer a notification with such an error,
//! which is about no request at all. So an error is given to a request only by elimination.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

/// How long a request still has to get an answer of its own.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// More errors than this at a time are only logged.
const MAX_ERRORS: usize = 64;

/// Counts the messages to an addon whose answer nobody waits for, and that it may yet object to.
#[derive(Default)]
pub(super) struct Unawaited {
    count: Cell<usize>,
    /// The id of the last request before the newest of them.
    after_id: Cell<u64>,
}

impl Unawaited {
    pub(super) fn note_sent(&self, after_id: u64) {
        self.count.update(|count| count + 1);
        self.after_id.set(after_id);
    }

    /// An addon that answers a later request has dealt with what came before.
    pub(super) fn note_answered(&self, id: u64) {
        if id > self.after_id.get() {
            self.count.set(0);
        }
    }

    /// Puts an error down to one of these messages, if there is any.
    pub(super) fn take_blame(&self) -> bool {
        let count = self.count.get();
        self.count.set(count.saturating_sub(1));
        count > 0
    }
}

#[derive(Default)]
pub(super) struct Unaddressed {
    /// The errors, as raw JSON, in the order of their arrival.
    errors: Vec<String>,
    /// The requests that were open at the newest error, and that have shown no life since.
    suspects: Vec<u64>,
    due: Option<Instant>,
}

impl Unaddressed {
    pub(super) fn add(&mut self, error: String, mut open_ids: Vec<u64>, now: Instant) {
        if self.errors.len() < MAX_ERRORS {
            open_ids.sort_unstable();
            self.errors.push(error);
            self.suspects = open_ids;
            self.reconsider(now);
        }
    }

    /// Notes that the addon has answered a request, or reported its progress.
    pub(super) fn rule_out(&mut self, id: u64) {
        if self.suspects.contains(&id) {
            self.suspects.retain(|suspect| *suspect != id);
            self.reconsider(Instant::now());
        }
    }

    fn reconsider(&mut self, now: Instant) {
        if self.suspects.is_empty() {
            *self = Self::default();
        } else if self.suspects.len() <= self.errors.len() {
            self.due = Some(now + GRACE_PERIOD);
        } else {
            self.due = None;
        }
    }

    /// When [`Self::take`] should be called. `None` while there are more requests than errors.
    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    /// The requests that have failed. With several, nothing tells which error is whose.
    pub(super) fn take(&mut self) -> Failed {
        let Self { mut errors, suspects, .. } = std::mem::take(self);
        match (&suspects[..], errors.pop()) {
            ([id], Some(error)) if errors.is_empty() => Failed::One { id: *id, error },
            _ => Failed::Several(suspects),
        }
    }
}

pub(super) enum Failed {
    One { id: u64, error: String },
    Several(Vec<u64>),
}
