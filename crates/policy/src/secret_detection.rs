//! The `[secret_detection]` table.

use std::fmt;

use regex::Regex;
use serde::{Serialize, Serializer};
use serde_json::Value;
use stockade_document::{FromValue, Problem, Table};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SecretDetection {
    pub enabled: bool,
    pub custom_patterns: Patterns,
    pub exclude_patterns: Patterns,
}

impl Default for SecretDetection {
    fn default() -> Self {
        Self {
            enabled: true,
            custom_patterns: Patterns::default(),
            exclude_patterns: Patterns::default(),
        }
    }
}

impl SecretDetection {
    pub(crate) fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        // lean-ctx has two switches, since it can also detect without masking.
        let detects = table.optional("enabled")?.unwrap_or(true);
        let masks = table.optional("redact")?.unwrap_or(true);
        let settings = Self {
            enabled: detects && masks,
            custom_patterns: table.or_default("custom_patterns")?,
            exclude_patterns: table.or_default("exclude_patterns")?,
        };
        table.refuse_unknown()?;
        Ok(settings)
    }
}

/// Regular expressions, which are compared and stored by their text.
#[derive(Clone, Default)]
pub struct Patterns(pub Vec<Regex>);

impl Patterns {
    /// Whether every pattern of `other` is also one of these.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|pattern| self.0.iter().any(|own| own.as_str() == pattern.as_str()))
    }
}

/// Shows only a count, since a pattern may be a secret spelt out.
impl fmt::Debug for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patterns").field("count", &self.0.len()).finish()
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Regex::as_str).eq(other.0.iter().map(Regex::as_str))
    }
}

impl Serialize for Patterns {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter().map(Regex::as_str))
    }
}

impl FromValue for Patterns {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let mut patterns = Vec::new();
        for (index, text) in Vec::<String>::from_value(value)?.iter().enumerate() {
            patterns.push(Regex::new(text).map_err(|error| not_a_regex(index + 1, &error))?);
        }
        Ok(Self(patterns))
    }
}

fn not_a_regex(number: usize, error: &regex::Error) -> Problem {
    // The error's other lines quote the pattern, which may be a secret spelt out.
    let reason = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
    Problem::new(format!("pattern {number} is not a regular expression: {reason}"))
}
