//! The audit log: JSON lines, each ending in a hash of itself and of the hash before it.
//!
//! `audit.jsonl` is the current file, and a full one is renamed after its first record's number.
//! `head` is the writers' lock, and says where the log starts and ends, so that a cut shows.
//! `waiting` has the records that were made while that lock was held.

mod chain;
mod change;
pub mod console;
mod event;
mod folder;
mod head;
mod identity;
mod log;
mod period;
mod verify;
mod waiting;
mod writer;

pub use self::change::{ChangeEvent, ClientFile, EntryVersion, OracleVersion};
pub(crate) use self::event::{Dated, members};
pub use self::event::{EVENT_NAMES, Event};
pub(crate) use self::identity::Attributed;
pub use self::identity::{Identity, OWN_CLIENT};
pub use self::log::AuditLog;
pub use self::period::{Oldest, PeriodReader};
pub use self::verify::Verified;
