//! Finds all that could be a schema directly inside another, under unknown keywords too.

use serde_json::Value;

/// The keywords whose values are data, in which a key means nothing.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// The keywords whose values have names for keys, so that a `default` in them is no keyword.
const BY_NAME: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

pub(super) fn schemas(schema: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        match (BY_NAME.contains(&key.as_str()), value) {
            _ if DATA.contains(&key.as_str()) => {}
            (true, Value::Object(by_name)) => found.extend(by_name.values()),
            (_, Value::Array(elements)) => found.extend(elements),
            (_, other) => found.push(other),
        }
    }
    found
}

pub(super) fn schemas_mut(schema: &mut Value) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match (BY_NAME.contains(&key.as_str()), value) {
            _ if DATA.contains(&key.as_str()) => {}
            (true, Value::Object(by_name)) => found.extend(by_name.values_mut()),
            (_, Value::Array(elements)) => found.extend(elements),
            (_, other) => found.push(other),
        }
    }
    found
}
