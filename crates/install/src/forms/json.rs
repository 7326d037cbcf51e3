//! Lenient readers for publishers' JSON, in which a field may be missing or of another type.

use serde_json::Value;
use stockade_document::{Problem, decode};

pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Problem> {
    serde_json::from_str(&decode(bytes)?).map_err(|error| Problem::json(&error))
}

/// Returns a scalar as text, or each scalar of an array as text.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(_) | Value::Bool(_) => vec![value.to_string()],
        Value::Array(elements) => elements.iter().flat_map(texts).collect(),
        Value::Null | Value::Object(_) => Vec::new(),
    }
}

/// Returns a value as one text, which is empty for a missing field.
pub(crate) fn text(value: &Value) -> String {
    texts(value).concat()
}

/// Returns the elements of an array. Any other value has none.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the members of an object. Any other value has none.
pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
