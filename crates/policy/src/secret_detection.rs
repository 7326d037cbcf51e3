//! The `[secret_detection]` table.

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
        let switches = [table.optional("enabled")?, table.optional("redact")?];
        let settings = Self {
            enabled: !switches.contains(&Some(false)),
            custom_patterns: table.or_default("custom_patterns")?,
            exclude_patterns: table.or_default("exclude_patterns")?,
        };
        table.refuse_unknown()?;
        Ok(settings)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Patterns(pub Vec<Regex>);

impl Patterns {
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|pattern| self.0.iter().any(|own| own.as_str() == pattern.as_str()))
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
        let compile = |(index, pattern): (usize, String)| {
            Regex::new(&pattern).map_err(|error| {
                // Its other lines quote the pattern, which may be a secret spelt out.
                let why =
                    error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                Problem::new(format!("pattern {} is not a regular expression: {why}", index + 1))
            })
        };
        Vec::from_value(value)?
            .into_iter()
            .enumerate()
            .map(compile)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
