//! The `exec` key of a `[capabilities]` table.

use serde::{Serialize, Serializer};
use serde_json::Value;
use stockade_document::{FromValue, Problem};

/// The programs that an addon says it starts. The kernel enforces this only with `enforce_exec`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Exec {
    #[default]
    None,
    Full,
    Only(Vec<String>),
}

impl Exec {
    pub fn allows_any(&self) -> bool {
        match self {
            Self::None => false,
            Self::Full => true,
            Self::Only(programs) => !programs.is_empty(),
        }
    }
}

impl FromValue for Exec {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value.as_str() {
            Some("none") => Ok(Self::None),
            Some("full") => Ok(Self::Full),
            None if value.is_array() => Vec::from_value(value).map(Self::Only),
            _ => Err(Problem::not_one_of(value, &["none", "full"])
                .with_hint("use one of those, or list programs: [\"git\"]")),
        }
    }
}

impl Serialize for Exec {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => to.serialize_str("none"),
            Self::Full => to.serialize_str("full"),
            Self::Only(programs) => programs.serialize(to),
        }
    }
}
