//! Patterns that choose tools by name.

use glob::Pattern;
use serde::Serialize;
use serde_json::Value;
use stockade_document::{FromValue, Problem};

/// Globs joined by `|`. The default has no glob, and matches every name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Globs(Vec<Pattern>);

impl Globs {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let glob = |part: &str| {
            Pattern::new(part.trim()).ok().filter(|_| {
                !part.trim().contains(['{', '(', '^', '$', ',', ' ']) && !part.contains(".*")
            })
        };
        let globs =
            text.split('|').filter(|part| !part.trim().is_empty()).map(glob).collect::<Option<_>>();
        globs.map(Self).ok_or_else(|| {
            Problem::new("not a glob").with_hint("use *, ? and […], and | between several")
        })
    }

    pub fn matches_any(&self, names: &[&str]) -> bool {
        self.0.is_empty() || self.0.iter().any(|glob| names.iter().any(|name| glob.matches(name)))
    }

    pub fn text(&self) -> String {
        self.0.iter().map(Pattern::as_str).collect::<Vec<_>>().join("|")
    }
}

impl FromValue for Globs {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        Self::parse(&String::from_value(value)?)
    }
}

impl Serialize for Globs {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Some(self.text()).filter(|text| !text.is_empty()).serialize(to)
    }
}
