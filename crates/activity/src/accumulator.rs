//! Takes the log's lines one by one.

use crate::addons::Addons;
use crate::attention::{Attention, Concerns, DenialSummary};
use crate::counts::{Addition, Counts};
use crate::hosts::Hosts;
use crate::newest::Newest;
use crate::record::Record;
use crate::sessions::Sessions;
use crate::summary::{LeftOut, Period, Summary};
use crate::time::{Time, TimeReader};
use crate::timeline::{Buckets, Scale};

/// Whose records are summed up. The default is everyone's.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub addon: Option<String>,
    /// A session's id, or the start of one.
    pub session: Option<String>,
}

impl Filter {
    /// Either argument is empty for a record that has none.
    pub fn admits(&self, addon: &str, session: &str) -> bool {
        self.addon.as_deref().is_none_or(|wanted| addon == wanted)
            && self.session.as_deref().is_none_or(|wanted| session.starts_with(wanted))
    }
}

pub struct Accumulator {
    period: Period,
    filter: Filter,
    times: TimeReader,

    totals: Counts,
    addons: Addons,
    sessions: Sessions,
    concerns: Concerns,
    scale: Scale,
    buckets: Buckets,
    calls: Newest,
    events: Newest,

    records: u64,
    records_lost: u64,
    unreadable_lines: u64,
}

impl Accumulator {
    /// The timeline starts at `timeline_start`, so that it need not show years before any record.
    pub fn new(period: Period, filter: Filter, timeline_start: Time, now: Time) -> Self {
        let scale = Scale::new(timeline_start, timeline_start, period.utc_offset_seconds.into());
        let mut accumulator = Self {
            period,
            filter,
            times: TimeReader::default(),
            totals: Counts::default(),
            addons: Addons::new(),
            sessions: Sessions::default(),
            concerns: Concerns::default(),
            scale,
            buckets: Buckets::default(),
            calls: Newest::default(),
            events: Newest::default(),
            records: 0,
            records_lost: 0,
            unreadable_lines: 0,
        };
        accumulator.advance_to(now);
        accumulator
    }

    /// Lengthens the timeline. Call it before adding the records that were made up to `now`.
    pub fn advance_to(&mut self, now: Time) {
        let last = match self.period.until {
            Some(until) => now.min(Time::from_seconds(until.seconds() - 1)),
            None => now,
        };
        let previous_width = self.scale.width;
        self.scale = self.scale.extended_to(last);
        if self.scale.width != previous_width {
            self.buckets.merge_to(&self.scale);
            self.addons.merge_buckets_to(&self.scale);
        }
    }

    /// Adds whole lines. Those outside the period or the filter are passed over.
    pub fn add_lines(&mut self, mut lines: &[u8]) {
        while !lines.is_empty() {
            let length = memchr::memchr(b'\n', lines).map_or(lines.len(), |end| end + 1);
            let (line, rest) = lines.split_at(length);
            lines = rest;
            match str::from_utf8(line).ok().and_then(Record::parse) {
                Some(record) => self.add(&record),
                None if line.trim_ascii().is_empty() => {}
                None => self.unreadable_lines += 1,
            }
        }
    }

    fn add(&mut self, record: &Record<'_>) {
        let Some(time) = self.times.read(&record.time) else {
            self.unreadable_lines += 1;
            return;
        };
        if !self.period.contains(time) {
            return;
        }
        self.concerns.settle(record);
        if record.event == "records_lost" {
            // They could have been anyone's.
            self.records_lost += record.details().number("count");
        } else if !self.filter.admits(&record.addon, &record.session) {
            return;
        }

        self.records += 1;
        self.concerns.add(record, time);
        match &*record.event {
            "call" => self.calls.add(time, record.line),
            "launch" | "read" | "reached" | "input_required" | "log_continued" => {}
            _ => self.events.add(time, record.line),
        }
        let Some(counts) = Counts::of(record) else { return };
        let addition = Addition { record, time, counts, hosts: Hosts::of(record) };
        let bucket = self.scale.bucket_of(time);
        self.totals += &counts;
        self.buckets.add(bucket, &counts);
        let addon = self.addons.add(&addition, bucket);
        self.sessions.add(&addition, addon);
    }

    /// Grows with each line that changes the summary.
    pub fn lines_counted(&self) -> u64 {
        self.records + self.unreadable_lines
    }

    /// Lists the latest `max_sessions` sessions. `review` may bring each denial's grant up to date.
    pub fn summary(
        &self,
        max_sessions: usize,
        review: &mut dyn FnMut(&mut [DenialSummary]),
    ) -> Summary {
        let mut denials = self.concerns.denials();
        review(&mut denials);
        let mut attention = self.concerns.list(&denials);
        if self.records_lost > 0 {
            attention.push(Attention::records_lost(self.records_lost));
        }
        if self.unreadable_lines > 0 {
            attention.push(Attention::unreadable_lines(self.unreadable_lines));
        }

        let sessions = self.sessions.list(&self.addons, max_sessions);
        let listed = sessions.iter().filter(|session| session.id.is_some()).count();
        Summary {
            attention,
            period: self.period,
            totals: self.totals,
            session_count: self.sessions.count(),
            sessions,
            addons: self.addons.list(),
            denials,
            flows: self.concerns.flows(),
            timeline: self.scale.timeline(&self.buckets),
            recent_calls: self.calls.list(),
            recent_events: self.events.list(),
            records: self.records,
            records_lost: self.records_lost,
            unreadable_lines: self.unreadable_lines,
            left_out: LeftOut {
                sessions: self.sessions.count().saturating_sub(listed),
                records: self.addons.records_left_out,
                attention: self.concerns.left_out,
            },
        }
    }
}
