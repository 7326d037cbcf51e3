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
        /// Each answer, with the detail that its oracle wrote. A detail may quote the file, and is
        /// not yet escaped for a terminal.
        outcome: Result<Vec<(Answer, String)>, Code>,
    },
    Warning(String),
}
