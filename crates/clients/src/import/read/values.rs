//! Reads single values of an entry.

use serde_json::Value;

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
