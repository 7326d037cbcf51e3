//! Turns a document's values into Rust types.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::problem::Problem;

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
        let not_array = || Problem::expected("an array", value).with_hint("write it as [\"…\"]");
        value.as_array().ok_or_else(not_array)?.iter().map(T::from_value).collect()
    }
}

impl FromValue for BTreeMap<String, String> {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let entry = |(key, value): (&String, &Value)| match String::from_value(value) {
            Ok(text) => Ok((key.clone(), text)),
            Err(inner) => Err(Problem { message: format!("`{key}`: {}", inner.message), ..inner }),
        };
        let table = value.as_object().ok_or_else(|| Problem::expected("a table", value))?;
        table.iter().map(entry).collect()
    }
}
