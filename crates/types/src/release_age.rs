//! How old a release must be before it is installed.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;
use stockade_document::{FromValue, Problem};

const DAY: u64 = 24 * 60 * 60;
const MAX_DAYS: u64 = 3650;
/// Each unit with its seconds. An age is printed in the first unit that divides it exactly.
const UNITS: [(&str, u64); 3] = [("d", DAY), ("h", 60 * 60), ("m", 60)];

/// Zero holds nothing back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseAge {
    seconds: u64,
}

impl ReleaseAge {
    pub const ZERO: Self = Self { seconds: 0 };

    pub fn is_zero(&self) -> bool {
        self.seconds == 0
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

impl FromValue for ReleaseAge {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value.as_str().map(humantime::parse_duration) {
            Some(Ok(age)) if age.as_secs() <= MAX_DAYS * DAY => Ok(Self { seconds: age.as_secs() }),
            _ => Err(Problem::new(format!("not an age of up to {MAX_DAYS} days"))
                .with_hint("write a whole number and a unit, such as \"3d\" or \"12h\"")),
        }
    }
}

impl fmt::Display for ReleaseAge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = UNITS.into_iter().find(|(_, scale)| self.seconds.is_multiple_of(*scale));
        let (unit, scale) = exact.unwrap_or(("s", 1));
        write!(f, "{}{unit}", self.seconds / scale)
    }
}

impl Serialize for ReleaseAge {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
