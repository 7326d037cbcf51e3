//! Turns a document's values into Rust types.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::problem::Problem;

/// A type that can be the value of a key. The table that holds the key adds its name and line to
/// the problem.
pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Result<Self, Problem>;
}

impl FromValue for String {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value {
            Value::String(text) if text.contains('\0') => {
                Err(Problem::new("holds a NUL character"))
            }
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => {
                Err(Problem::expected("a string", value).with_hint("put the value in quotes"))
            }
            _ => Err(Problem::expected("a string", value)),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        value.as_bool().ok_or_else(|| Problem::expected("true or false, without quotes", value))
    }
}

impl FromValue for u64 {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value {
            Value::Number(number) => {
                number.as_u64().ok_or_else(|| Problem::new("must be a whole number, 0 or more"))
            }
            _ => Err(Problem::expected("a whole number", value)),
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let Some(elements) = value.as_array() else {
            return Err(Problem::expected("an array", value).with_hint("write it as [\"…\"]"));
        };
        elements.iter().map(T::from_value).collect()
    }
}

impl FromValue for BTreeMap<String, String> {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let table = value.as_object().ok_or_else(|| Problem::expected("a table", value))?;
        let mut texts = Self::new();
        for (key, value) in table {
            let text = String::from_value(value).map_err(|problem| problem.about(key))?;
            texts.insert(key.clone(), text);
        }
        Ok(texts)
    }
}
