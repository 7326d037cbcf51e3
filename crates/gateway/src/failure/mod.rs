//! Why something is not served, or why a call got no answer.
//!
//! Most of these types leave the extension out of their text, because JSON output has its name in
//! a field of its own. [`Withheld`] and [`Refusal`] put the name first.

mod addon;
mod crash;
mod not_approved;
mod reason;
mod refusal;

pub(crate) use self::addon::{AddonFailure, QuestionError};
pub(crate) use self::crash::{Crash, CrashCause, HandshakeError, StartError};
pub(crate) use self::not_approved::NotApproved;
pub(crate) use self::reason::{CutOff, Outage, Unapproved};
pub use self::reason::{Hidden, Reason, Withheld};
pub(crate) use self::refusal::{Refusal, addon_message};
