//! What the console tells its own terminal. No agent sees an event.

use crate::code::Code;
use crate::protocol::Answer;

pub enum Event {
    Decided {
        plan_id: String,
        approved: bool,
        /// The approver's name.
        by: String,
    },
    Finished {
        plan_id: String,
        outcome: Result<Vec<OwnersAnswer>, Code>,
    },
    Warning(String),
}

/// An answer, with what only the file's owner may learn about it.
pub struct OwnersAnswer {
    pub answer: Answer,
    /// Why there is no result.
    pub reason: Option<String>,
    /// Whether this is an earlier answer about the same content.
    pub is_repeat: bool,
    /// What the oracle wrote for the owner. It may quote the file, and is not yet escaped for a
    /// terminal.
    pub detail: String,
}
