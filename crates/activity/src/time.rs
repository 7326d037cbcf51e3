//! Times as the audit log has them, and as a person reads them.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};

/// The first second of the year 9999. Every zone can show a time up to here.
const LATEST: i64 = 253_370_764_800;

/// A whole second from 1970 on. It displays and serialises in UTC, as the log has it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(seconds.clamp(0, LATEST))
    }

    pub fn seconds(self) -> i64 {
        self.0
    }

    /// Reads a time that has a zone, such as `2026-12-01T09:00:00Z`.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::from_seconds(text.parse::<Timestamp>().ok()?.as_second()))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or_default()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self::from_seconds(seconds.try_into().unwrap_or(LATEST))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads the times of many records, and parses each date only once.
#[derive(Default)]
pub(crate) struct TimeReader {
    date: String,
    midnight: Option<Time>,
}

impl TimeReader {
    pub(crate) fn read(&mut self, text: &str) -> Option<Time> {
        let Some((date, seconds)) = split_as_logged(text) else { return Time::parse(text) };
        if self.date != date {
            date.clone_into(&mut self.date);
            self.midnight = Time::parse(&format!("{date}T00:00:00Z"));
        }
        Some(Time::from_seconds(self.midnight?.0 + seconds))
    }
}

/// Splits `2026-12-01T09:00:00Z` into its date and the seconds since midnight.
fn split_as_logged(text: &str) -> Option<(&str, i64)> {
    let (date, rest) = text.split_at_checked("2026-12-01".len())?;
    let [b'T', h1, h2, b':', m1, m2, b':', s1, s2, b'Z'] = *rest.as_bytes() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(10).map(i64::from);
    let number = |tens, ones, limit| Some(digit(tens)? * 10 + digit(ones)?).filter(|n| *n < limit);
    Some((date, number(h1, h2, 24)? * 3600 + number(m1, m2, 60)? * 60 + number(s1, s2, 60)?))
}

/// A time zone.
#[derive(Debug, Clone)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// Reads a file of the system's zone database.
    pub fn from_tzif(bytes: &[u8]) -> Option<Self> {
        TimeZone::tzif("Local", bytes).ok().map(Self)
    }

    /// Reads a rule such as `CET-1CEST,M3.5.0,M10.5.0/3`.
    pub fn from_posix_rule(rule: &str) -> Option<Self> {
        TimeZone::posix(rule).ok().map(Self)
    }

    pub fn start_of_day(&self, time: Time) -> Time {
        self.time_of(self.date(time).at(0, 0, 0, 0))
    }

    pub(crate) fn time_of(&self, local: DateTime) -> Time {
        // Only a date at either end of the calendar can fail.
        let beyond = if local.year() < 1970 { 0 } else { LATEST };
        Time::from_seconds(self.0.to_timestamp(local).map_or(beyond, |time| time.as_second()))
    }

    pub fn utc_offset_seconds(&self, time: Time) -> i32 {
        self.0.to_offset(time.timestamp()).seconds()
    }

    /// Such as `CET`.
    pub fn abbreviation(&self, time: Time) -> String {
        self.0.to_offset_info(time.timestamp()).abbreviation().to_owned()
    }

    /// `2026-12-01 09:00`
    pub fn date_and_time(&self, time: Time) -> String {
        format!("{} {}", self.date(time), self.time_of_day(time))
    }

    /// `09:00` on the same day as `beside`, and otherwise with the date.
    pub fn briefly(&self, time: Time, beside: Time) -> String {
        if self.date(time) == self.date(beside) {
            self.time_of_day(time)
        } else {
            self.date_and_time(time)
        }
    }

    fn time_of_day(&self, time: Time) -> String {
        let local = self.local(time);
        format!("{:02}:{:02}", local.hour(), local.minute())
    }

    pub(crate) fn date(&self, time: Time) -> Date {
        self.local(time).date()
    }

    fn local(&self, time: Time) -> DateTime {
        self.0.to_datetime(time.timestamp())
    }
}
