//! Puts clients' files back, with the state that their servers have saved since. That grants
//! nothing, so it needs no consent.

mod locks;
mod operation;
mod report;
mod state;
mod users;

pub use stockade_clients::{MARKER_PREFIX, MissingSecret};

pub use self::operation::Disconnect;
pub use self::report::{Disconnected, Fate, Remaining, Restored, State};
pub(crate) use self::state::{homes, only_copies};
