//! The figures that a summary gives for the whole period, for each addon and for each session.

use std::ops::AddAssign;

use serde::Serialize;

use crate::hosts::Hosts;
use crate::record::Record;
use crate::time::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Calls of tools that went ahead, however they ended.
    pub calls: u64,
    /// Those that the tool answered with an error, or did not answer.
    pub errors: u64,
    pub cancelled: u64,
    /// Calls that Stockade or a hook did not let go ahead. These are not among `calls`.
    pub refusals: u64,
    /// Reads of prompts and resources.
    pub reads: u64,
    pub launches: u64,
    /// What the sandbox refused.
    pub denials: u64,
    /// Secrets that were masked in answers.
    pub masked: u64,
    /// Calls that met the flow rule.
    pub flows: u64,
    pub approvals: Approvals,
}

/// How the calls that waited for a person were decided.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Approvals {
    pub asked: u64,
    /// Once, or for the session.
    pub allowed: u64,
    pub denied: u64,
    /// Nobody answered in time, or the call was cancelled.
    pub unanswered: u64,
}

impl Counts {
    /// What one record adds. `None` if the record is not about a gateway's work.
    pub(crate) fn of(record: &Record<'_>) -> Option<Self> {
        let mut counts = Self { masked: record.masked, ..Self::default() };
        match &*record.event {
            "call" => {
                counts.calls = 1;
                counts.errors = record.is_error().into();
                counts.cancelled = (record.outcome == "cancelled").into();
            }
            "call_refused" | "call_blocked" => counts.refusals = 1,
            "read" => counts.reads = 1,
            "launch" => counts.launches = 1,
            "flow" => counts.flows = 1,
            "denied" => {
                let details = record.details();
                counts.denials = details.texts("denials").len() as u64 + details.number("left_out");
            }
            "page_denied" => counts.denials = record.details().texts("sources").len() as u64,
            "approval" => {
                counts.approvals.asked = 1;
                match record.details().text("answer").as_str() {
                    "once" | "session" => counts.approvals.allowed = 1,
                    "denied" => counts.approvals.denied = 1,
                    _ => counts.approvals.unanswered = 1,
                }
            }
            "reached" => {}
            _ => return None,
        }
        Some(counts)
    }

    /// Whether nothing happened but launches, as when a client only lists the tools.
    pub fn is_quiet(&self) -> bool {
        *self == Self { launches: self.launches, ..Self::default() }
    }
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, more: &Self) {
        self.calls += more.calls;
        self.errors += more.errors;
        self.cancelled += more.cancelled;
        self.refusals += more.refusals;
        self.reads += more.reads;
        self.launches += more.launches;
        self.denials += more.denials;
        self.masked += more.masked;
        self.flows += more.flows;
        self.approvals.asked += more.approvals.asked;
        self.approvals.allowed += more.approvals.allowed;
        self.approvals.denied += more.approvals.denied;
        self.approvals.unanswered += more.approvals.unanswered;
    }
}

/// What one record adds to the rows that it belongs to.
pub(crate) struct Addition<'a> {
    pub(crate) record: &'a Record<'a>,
    pub(crate) time: Time,
    pub(crate) counts: Counts,
    /// The hosts of a `reached` record.
    pub(crate) hosts: Hosts,
}
