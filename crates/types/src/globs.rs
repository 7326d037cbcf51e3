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
        let not_a_glob =
            || Problem::new("not a glob").with_hint("use *, ? and […], and | between several");
        let mut globs = Vec::new();
        for part in text.split('|').map(str::trim).filter(|part| !part.is_empty()) {
            if has_foreign_syntax(part) {
                return Err(not_a_glob());
            }
            globs.push(Pattern::new(part).map_err(|_| not_a_glob())?);
        }
        Ok(Self(globs))
    }

    pub fn matches_any(&self, names: &[&str]) -> bool {
        self.0.is_empty() || self.0.iter().any(|glob| names.iter().any(|name| glob.matches(name)))
    }

    /// Whether one of the globs is one of these names, letter for letter.
    pub fn spells_out_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|glob| names.contains(&glob.as_str()))
    }

    /// Takes a prefix off each glob that goes on after it.
    pub fn strip_prefix(&mut self, prefix: &str) {
        for glob in &mut self.0 {
            let rest = glob.as_str().strip_prefix(prefix).filter(|rest| !rest.is_empty());
            if let Some(Ok(stripped)) = rest.map(Pattern::new) {
                *glob = stripped;
            }
        }
    }

    pub fn text(&self) -> String {
        self.0.iter().map(Pattern::as_str).collect::<Vec<_>>().join("|")
    }
}

/// Whether the text was meant as a regular expression or a list. As a glob it would be valid, and
/// would silently match none of the intended tools.
fn has_foreign_syntax(text: &str) -> bool {
    text.contains(['{', '(', '^', '$', ',', ' ']) || text.contains(".*")
}

impl FromValue for Globs {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        Self::parse(&String::from_value(value)?)
    }
}

impl Serialize for Globs {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.0.is_empty() { to.serialize_none() } else { to.serialize_some(&self.text()) }
    }
}
