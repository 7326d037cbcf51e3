//! Counts by stretch of time, for charts.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::counts::Counts;
use crate::time::Time;

const MAX_BUCKETS: i64 = 150;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Each is a multiple of the one before, so that buckets can be merged as a period grows.
const WIDTHS: &[i64] =
    &[MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY, 28 * DAY, 364 * DAY];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Timeline {
    /// The start of the first bucket.
    pub start: Time,
    /// The end of the last bucket.
    pub end: Time,
    pub bucket_seconds: i64,
    /// The oldest first, and without the empty ones.
    pub buckets: Vec<Bucket>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Bucket {
    pub start: Time,
    pub calls: u64,
    pub errors: u64,
    pub refusals: u64,
    pub denials: u64,
    pub flows: u64,
}

impl Bucket {
    fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.errors += more.errors;
        self.refusals += more.refusals;
        self.denials += more.denials;
        self.flows += more.flows;
    }
}

/// How a period is divided. Buckets start at round local times.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    first: Time,
    last: Time,
    utc_offset: i64,
    pub(crate) width: i64,
}

impl Scale {
    pub(crate) fn new(first: Time, last: Time, utc_offset: i64) -> Self {
        let length = last.seconds() - first.seconds();
        let fitting = WIDTHS.iter().find(|width| length / **width < MAX_BUCKETS);
        let width = *fitting.unwrap_or(&WIDTHS[WIDTHS.len() - 1]);
        Self { first, last: last.max(first), utc_offset, width }
    }

    pub(crate) fn extended_to(self, last: Time) -> Self {
        Self::new(self.first, self.last.max(last), self.utc_offset)
    }

    /// A record that is dated in the future goes in the last bucket.
    pub(crate) fn bucket_of(&self, time: Time) -> Time {
        let seconds = time.clamp(self.first, self.last).seconds();
        Time::from_seconds(seconds - (seconds + self.utc_offset).rem_euclid(self.width))
    }

    pub(crate) fn timeline(&self, buckets: &Buckets) -> Timeline {
        Timeline {
            start: self.bucket_of(self.first),
            end: Time::from_seconds(self.bucket_of(self.last).seconds() + self.width),
            bucket_seconds: self.width,
            buckets: buckets.list(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Buckets(BTreeMap<Time, Bucket>);

impl Buckets {
    pub(crate) fn add(&mut self, start: Time, counts: &Counts) {
        let Counts { calls, errors, refusals, denials, flows, .. } = *counts;
        if calls + refusals + denials + flows > 0 {
            self.at(start).add(&Bucket { start, calls, errors, refusals, denials, flows });
        }
    }

    pub(crate) fn merge_to(&mut self, scale: &Scale) {
        for (start, bucket) in std::mem::take(&mut self.0) {
            self.at(scale.bucket_of(start)).add(&bucket);
        }
    }

    pub(crate) fn list(&self) -> Vec<Bucket> {
        self.0.values().copied().collect()
    }

    fn at(&mut self, start: Time) -> &mut Bucket {
        self.0.entry(start).or_insert(Bucket { start, ..Bucket::default() })
    }
}
