//! Reads and judges single values of an entry.

use serde_json::Value;
use stockade_redact::{Redactor, is_secret_name};

use crate::Unmovable;

/// Reads the text under `key`. People write `8080` and `true` where a text is meant.
pub(super) fn text_of(value: &Value, key: &'static str) -> Result<String, Unmovable> {
    match value {
        Value::String(text) if !text.contains('\0') => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Unmovable::NotText { key }),
    }
}

/// Reads the names and values in `parent[key]`. A name whose value is null is left out.
pub(super) fn pairs_in(
    parent: &Value,
    key: &'static str,
) -> Result<Vec<(String, String)>, Unmovable> {
    let members = match &parent[key] {
        Value::Object(members) => members,
        Value::Null => return Ok(Vec::new()),
        _ => return Err(Unmovable::NotNamesAndValues { key }),
    };
    let mut pairs = Vec::new();
    for (name, value) in members {
        if !value.is_null() {
            pairs.push((name.clone(), text_of(value, key)?));
        }
    }
    Ok(pairs)
}

/// Turns any text into a variable's name: `X-Api-Key` becomes `X_API_KEY`.
pub(super) fn to_variable_name(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' })
        .collect()
}

/// Whether the redactor would mask part of the text.
pub(super) fn looks_like_secret(text: &str) -> bool {
    Redactor::default().text(text) != text
}

/// Whether a word assigns a secret, as `API_TOKEN=…`, `X-Api-Key: …` and `{"apiKey":"…"}` do.
pub(super) fn assigns_secret(word: &str) -> bool {
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // In a path or in an image's name, as in `ghcr.io/acme/token:latest`, a colon assigns nothing.
    let may_be_path = word.contains(['/', '@']) && !word.starts_with(['-', '{']);

    for (index, _) in word.match_indices(['=', ':']) {
        let before = word[..index].trim_end_matches(['"', ' ']);
        let name = before.rsplit(|c| !is_name_character(c)).next().unwrap_or_default();
        let value = word[index + 1..].trim_start_matches(['"', ' ']);
        // A path, a placeholder or a nested object is not the secret itself.
        let is_literal = !value.is_empty() && !value.starts_with(['/', '~', '{']);
        if is_secret_name(name) && is_literal && (!may_be_path || word.starts_with(name)) {
            return true;
        }
    }
    false
}
