//! Calls that wait for a person: which do, what the person is shown, and what was decided.
//!
//! `pipeline::hold` does the waiting. It ends with a [`Verdict`], from the client's own prompt or
//! from a terminal.

mod form;
mod inert;
mod lists;
mod question;
mod queue;
mod reason;
mod session_answers;
mod verdict;

pub(crate) use self::form::{can_ask, elicitation, read_answer};
pub(crate) use self::inert::{digest, shortened, whole};
pub(crate) use self::lists::AskLists;
pub(crate) use self::question::Question;
pub(crate) use self::queue::{Held, Place, Queue};
pub(crate) use self::reason::{Approved, Reason};
pub(crate) use self::session_answers::is_allowed_for_session;
pub(crate) use self::verdict::Verdict;

/// Begins Stockade's own question. An addon's begins with `[addon NAME]`, and never holds this.
pub(crate) const MARK: &str = "[stockade]";
