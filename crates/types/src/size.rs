//! A size in bytes, which users write with a unit.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;
use stockade_document::{FromValue, Problem};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

const UNITS: [(&str, u64); 7] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("GB", 1_000_000_000),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("KB", 1000),
    ("B", 1),
];

impl FromValue for ByteSize {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let parse = |text: &str| {
            let digits = text.bytes().take_while(u8::is_ascii_digit).count();
            let unit = Some(text[digits..].trim()).filter(|unit| !unit.is_empty()).unwrap_or("B");
            let (_, scale) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
            text[..digits].parse::<u64>().ok()?.checked_mul(*scale)
        };
        let bytes = value.as_u64().or_else(|| parse(value.as_str()?.trim()));
        bytes.filter(|bytes| *bytes > 0).map(Self).ok_or_else(|| {
            Problem::new("not a size above zero")
                .with_hint("write a whole number and a unit, such as \"512MiB\" or \"2GiB\"")
        })
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = UNITS.into_iter().find(|(_, scale)| self.0.is_multiple_of(*scale));
        let (unit, scale) = exact.unwrap_or(("B", 1));
        write!(f, "{}{unit}", self.0 / scale)
    }
}

impl Serialize for ByteSize {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
