//! Words that questions and front ends share.

use serde_json::Value;

/// `1 tool`, `2 tools`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// A value as a user would type it: JSON, except that a string has no quotes.
pub fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
