//! Where some lines lie in time, beside a period.

use std::time::{Duration, SystemTime};

use memchr::memmem::Finder;

use crate::audit::chain::MAX_UNMARKED_DELAY;

/// How far the order of records in the log may be from that of their times, without a mark.
const SLACK: Duration = MAX_UNMARKED_DELAY.saturating_add(Duration::from_secs(1));

/// From the earliest that one of some records was made, to the latest that one was written.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub(super) earliest: SystemTime,
    latest: SystemTime,
}

impl Times {
    pub(super) fn may_come_before(self, other: Self) -> bool {
        self.earliest <= other.latest + SLACK
    }

    pub(super) fn joined(self, other: Self) -> Self {
        Self { earliest: self.earliest.min(other.earliest), latest: self.latest.max(other.latest) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    Within,
    After,
}

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) since: SystemTime,
    pub(super) until: Option<SystemTime>,
}

impl Bounds {
    pub(super) fn side_of(&self, times: Times) -> Side {
        if times.latest + SLACK < self.since {
            Side::Before
        } else if self.until.is_some_and(|until| times.earliest > until + SLACK) {
            Side::After
        } else {
            Side::Within
        }
    }
}

/// Finds a record's times without parsing it. A key cannot be mistaken for part of a string, in
/// which its quotes would be escaped.
pub(super) struct TimeFinder {
    time: Finder<'static>,
    written: Finder<'static>,
}

impl TimeFinder {
    pub(super) fn new() -> Self {
        Self { time: Finder::new("\"time\":"), written: Finder::new("\"written\":") }
    }

    pub(super) fn of_line(&self, line: &[u8]) -> Option<Times> {
        let made = time_after(&self.time, line)?;
        let written = time_after(&self.written, line).unwrap_or(made);
        Some(Times { earliest: made, latest: made.max(written) })
    }
}

fn time_after(key: &Finder<'_>, line: &[u8]) -> Option<SystemTime> {
    let value = &line[key.find(line)? + key.needle().len()..];
    let text = value.trim_ascii_start().strip_prefix(b"\"")?;
    let text = &text[..memchr::memchr(b'"', text)?];
    humantime::parse_rfc3339(str::from_utf8(text).ok()?).ok()
}
