//! Joins a caller of one era to an addon of the other.
//!
//! A legacy party (up to 2025-11-25) has a session, and its server asks questions by requests. A
//! modern party has no session: its server asks through a result, and the client calls again with
//! the answers. The gateway puts a *stand-in* of the addon's era between the two, so that the
//! backend never translates. A stand-in's call ends like any other, and only then is translated.

mod exchange;
pub(super) mod to_legacy;
pub(super) mod to_modern;
pub(super) mod to_task;

pub(super) use self::exchange::Exchange;
pub(super) use self::to_legacy::ParkedCalls;
