//! What a user types after `--since` and `--until`.

use std::str::FromStr;
use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::{DateTime, Time as TimeOfDay};

use crate::time::{Time, Zone};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Ago(Duration),
    Exact(Time),
    /// A time of today, or of a day that many days before.
    RecentDay {
        days_ago: u8,
        at: TimeOfDay,
    },
    /// A date and a time without a zone.
    Dated(DateTime),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "write today, yesterday, all, a length of time (2h, 3d), a date (2026-12-01) or a time (09:00, 2026-12-01T09:00:00Z)"
)]
pub struct NotAMoment;

impl Moment {
    pub const TODAY: Self = Self::RecentDay { days_ago: 0, at: TimeOfDay::midnight() };

    /// Has a date without a zone mean UTC.
    pub fn with_dates_in_utc(self) -> Self {
        match self {
            Self::Dated(date_time) => Self::Exact(Zone::UTC.time_of(date_time)),
            other => other,
        }
    }

    pub fn resolve(self, now: Time, zone: &Zone) -> Time {
        match self {
            Self::Ago(length) => {
                Time::from_seconds(now.seconds().saturating_sub_unsigned(length.as_secs()))
            }
            Self::Exact(time) => time,
            Self::RecentDay { days_ago, at } => {
                let date = zone.date(now).saturating_sub(i64::from(days_ago).days());
                zone.time_of(date.to_datetime(at))
            }
            Self::Dated(date_time) => zone.time_of(date_time),
        }
    }
}

impl FromStr for Moment {
    type Err = NotAMoment;

    fn from_str(text: &str) -> Result<Self, NotAMoment> {
        let text = text.trim();
        let lowercase = text.to_lowercase();
        // `1M` is a month and `1m` a minute, so the text is first tried as it was typed.
        if let Some(length) = parse_length(text).or_else(|| parse_length(&lowercase)) {
            return Ok(Self::Ago(length));
        }
        if let Some(moment) = parse_words(&lowercase) {
            return Ok(moment);
        }
        if let Some(time) = Time::parse(text) {
            return Ok(Self::Exact(time));
        }
        if let Some(in_utc) = lowercase.strip_suffix(" utc").and_then(|rest| rest.parse().ok()) {
            return Ok(Self::Dated(in_utc).with_dates_in_utc());
        }
        text.parse().map(Self::Dated).map_err(|_| NotAMoment)
    }
}

/// Reads `2h`, `3 days ago`, `an hour ago`, `last week` or `week`.
fn parse_length(text: &str) -> Option<Duration> {
    let text = text.strip_suffix("ago").unwrap_or(text);
    match *text.split_whitespace().collect::<Vec<_>>() {
        ["a" | "an" | "last", unit] | [unit]
            if ["minute", "hour", "day", "week", "month", "year"].contains(&unit) =>
        {
            humantime::parse_duration(&format!("1{unit}")).ok()
        }
        _ => humantime::parse_duration(text).ok(),
    }
}

fn parse_words(text: &str) -> Option<Moment> {
    let (days_ago, at) = match *text.split_whitespace().collect::<Vec<_>>() {
        ["now"] => return Some(Moment::Ago(Duration::ZERO)),
        ["all"] => return Some(Moment::Exact(Time::default())),
        ["today" | "midnight"] => (0, "0:00"),
        ["yesterday"] => (1, "0:00"),
        ["today", at] | [at] => (0, at),
        ["yesterday", at] => (1, at),
        _ => return None,
    };
    Some(Moment::RecentDay { days_ago, at: parse_time_of_day(at)? })
}

/// Reads `9:00` or `09:00:30`.
fn parse_time_of_day(text: &str) -> Option<TimeOfDay> {
    let numbers: Result<Vec<i8>, _> = text.split(':').map(str::parse).collect();
    match *numbers.ok()? {
        [hour, minute] => TimeOfDay::new(hour, minute, 0, 0).ok(),
        [hour, minute, second] => TimeOfDay::new(hour, minute, second, 0).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In Berlin, at noon on the day after the clocks went forward.
    fn resolved(moment: Moment) -> String {
        let berlin = Zone::from_posix_rule("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        moment.resolve(Time::parse("2026-03-30T10:00:00Z").unwrap(), &berlin).to_string()
    }

    #[test]
    fn days_and_times_are_local_unless_they_name_a_zone() {
        for (typed, expected) in [
            ("today", "2026-03-29T22:00:00Z"),
            (" Yesterday", "2026-03-28T23:00:00Z"),
            ("yesterday 14:30", "2026-03-29T12:30:00Z"),
            ("9:00", "2026-03-30T07:00:00Z"),
            ("now", "2026-03-30T10:00:00Z"),
            ("1h 30m", "2026-03-30T08:30:00Z"),
            ("2 days ago", "2026-03-28T10:00:00Z"),
            ("2 Days Ago", "2026-03-28T10:00:00Z"),
            ("1H", "2026-03-30T09:00:00Z"),
            ("1M", "2026-02-27T23:26:24Z"),
            ("an hour ago", "2026-03-30T09:00:00Z"),
            ("last week", "2026-03-23T10:00:00Z"),
            ("week", "2026-03-23T10:00:00Z"),
            ("midnight", "2026-03-29T22:00:00Z"),
            ("2026-01-05 09:00 UTC", "2026-01-05T09:00:00Z"),
            ("2026-01-05", "2026-01-04T23:00:00Z"),
            ("2026-01-05 09:00", "2026-01-05T08:00:00Z"),
            ("2026-01-05T09:00:00Z", "2026-01-05T09:00:00Z"),
            ("2026-01-05T09:00:00-05:00", "2026-01-05T14:00:00Z"),
            ("all", "1970-01-01T00:00:00Z"),
            ("500years", "1970-01-01T00:00:00Z"),
            ("9999-12-31", "9999-01-01T00:00:00Z"),
        ] {
            assert_eq!(resolved(typed.parse().unwrap()), expected, "{typed}");
        }
        for typed in ["", "soon", "12", "25:00", "2026-13-01", "today soon", "ago", "é:é"] {
            assert_eq!(typed.parse::<Moment>(), Err(NotAMoment), "{typed}");
        }
    }

    #[test]
    fn with_dates_in_utc_a_time_means_what_humantime_makes_of_it() {
        for typed in [
            "2026-01-05 09:00:00",
            "2026-01-05T09:00:00",
            "2026-01-05 09:00:00Z",
            "2026-01-05T09:00:00.75Z",
            "2026-01-05T09:00:00+00:00",
            "2026-01-05T23:59:60Z",
        ] {
            let expected = Time::from(humantime::parse_rfc3339_weak(typed).unwrap());
            let moment = typed.parse::<Moment>().unwrap().with_dates_in_utc();
            assert_eq!(resolved(moment), expected.to_string(), "{typed}");
        }
        assert_eq!(Moment::TODAY.with_dates_in_utc(), Moment::TODAY);
    }
}
