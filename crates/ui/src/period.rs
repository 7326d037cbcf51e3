//! The periods that the page offers.

use stockade_ops::activity::{Time, Zone};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Period {
    /// This many seconds back, rounded down to a multiple of `step`.
    Last { seconds: i64, step: i64 },
    /// Today, and this many days before it.
    DaysBefore(i64),
}

impl Period {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "1h" => Some(Self::Last { seconds: HOUR, step: 5 * MINUTE }),
            "24h" => Some(Self::Last { seconds: DAY, step: HOUR }),
            "today" => Some(Self::DaysBefore(0)),
            "7d" => Some(Self::DaysBefore(6)),
            "30d" => Some(Self::DaysBefore(29)),
            _ => None,
        }
    }

    /// The start moves in steps, since the period is read anew each time that it does.
    pub(crate) fn start(self, now: Time, zone: &Zone) -> Time {
        match self {
            Self::Last { seconds, step } => {
                Time::from_seconds((now.seconds() - seconds) / step * step)
            }
            Self::DaysBefore(days) => {
                // Counting from noon gives the right day across a change to or from summer time.
                let noon = zone.start_of_day(now).seconds() + 12 * HOUR;
                zone.start_of_day(Time::from_seconds(noon - days * DAY))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_start_at_round_local_times() {
        let zone = Zone::from_posix_rule("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        // Half an hour into the day after summer time began.
        let now = Time::parse("2026-03-29T22:33:10Z").unwrap();
        for (name, start) in [
            ("1h", "2026-03-29T21:30:00Z"),
            ("24h", "2026-03-28T22:00:00Z"),
            ("today", "2026-03-29T22:00:00Z"),
            ("7d", "2026-03-23T23:00:00Z"),
            ("30d", "2026-02-28T23:00:00Z"),
        ] {
            assert_eq!(Period::named(name).unwrap().start(now, &zone).to_string(), start);
        }
    }
}
