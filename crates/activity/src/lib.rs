//! Sums up the records of the audit log. No I/O happens here.
//!
//! An [`Accumulator`] takes lines of the log, and gives a [`Summary`] of them at any moment. Its
//! memory is bounded: a list that is full says what it leaves out, and the counts stay exact.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod accumulator;
mod addons;
mod attention;
mod counts;
mod hosts;
mod moment;
mod newest;
mod record;
mod sessions;
mod summary;
#[cfg(test)]
mod tests;
mod time;
mod timeline;

pub use self::accumulator::{Accumulator, Filter};
pub use self::addons::{AddonSummary, ToolSummary};
pub use self::attention::{
    Attention, Concern, DenialSummary, FlowSource, FlowSteps, FlowSummary, GrantState,
};
pub use self::counts::{Approvals, Counts};
pub use self::hosts::{Hosts, HostsSeen};
pub use self::moment::{Moment, NotAMoment};
pub use self::newest::Entry;
pub use self::sessions::{SessionAddon, SessionSummary};
pub use self::summary::{LeftOut, Period, Summary};
pub use self::time::{Time, Zone};
pub use self::timeline::{Bucket, Timeline};
