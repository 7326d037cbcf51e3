//! The plumbing that the clients' side and the addons' side share.

mod outbox;
mod pending;
mod pipe;

pub(crate) use self::outbox::Outbox;
pub(crate) use self::pending::{Pending, parse_id};
pub(crate) use self::pipe::{Reader, Writer};

/// A random name for a session or a parked call. `None` if the system has no randomness.
pub(crate) fn unguessable() -> Option<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok()?;
    Some(hex::encode(bytes))
}
