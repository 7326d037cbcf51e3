//! The sum of a period. This is what `stockade activity --json` prints.

use serde::Serialize;

use crate::addons::AddonSummary;
use crate::attention::{Attention, DenialSummary, FlowSummary};
use crate::counts::Counts;
use crate::newest::Entry;
use crate::sessions::SessionSummary;
use crate::time::Time;
use crate::timeline::Timeline;

/// Any text in here may be an extension's or a client's, and must be shown as text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// The most pressing first.
    pub attention: Vec<Attention>,
    pub period: Period,
    /// Exact, whatever the lists leave out.
    pub totals: Counts,
    pub session_count: usize,
    /// The latest first.
    pub sessions: Vec<SessionSummary>,
    /// The most called first.
    pub addons: Vec<AddonSummary>,
    /// The warnings, and then the others, each from the newest.
    pub denials: Vec<DenialSummary>,
    /// The newest first.
    pub flows: Vec<FlowSummary>,
    pub timeline: Timeline,
    /// The newest calls, the newest first.
    pub recent_calls: Vec<Entry>,
    /// The newest refusals, denials, flows, approvals and changes, the newest first.
    pub recent_events: Vec<Entry>,
    /// How many of the log's records this sums up.
    pub records: u64,
    /// How many records could not be written.
    pub records_lost: u64,
    /// How many of the lines that were read are not records.
    pub unreadable_lines: u64,
    pub left_out: LeftOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Period {
    pub since: Time,
    /// The first moment that is not in the period. `None` if the period goes on.
    pub until: Option<Time>,
    /// Of the user's time zone, at the period's start.
    pub utc_offset_seconds: i32,
    /// The time of the log's oldest record, if rotation has deleted some of the period.
    pub kept_since: Option<Time>,
}

impl Period {
    pub(crate) fn contains(&self, time: Time) -> bool {
        self.since <= time && self.until.is_none_or(|until| time < until)
    }
}

/// What is counted in the totals, but is past the limit of a list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// The oldest sessions.
    pub sessions: usize,
    /// The records of addons that there was no room for.
    pub records: u64,
    /// The oldest denials, flows and other things for attention.
    pub attention: u64,
}
