//! Holds a `server.json` to its schema, as far as a mistake would change what runs.

use serde_json::Value;

use crate::forms::json::{elements, members};

/// The keys as they were before the schema of 2025-09-16, and as they are now.
const RENAMED_KEYS: &[(&str, &str)] = &[
    ("environment_variables", "environmentVariables"),
    ("file_sha256", "fileSha256"),
    ("is_repeated", "isRepeated"),
    ("is_required", "isRequired"),
    ("is_secret", "isSecret"),
    ("package_arguments", "packageArguments"),
    ("registry_base_url", "registryBaseUrl"),
    ("registry_type", "registryType"),
    ("runtime_arguments", "runtimeArguments"),
    ("runtime_hint", "runtimeHint"),
    ("transport_type", "type"),
    ("value_hint", "valueHint"),
    ("website_url", "websiteUrl"),
];
const ARGUMENT_LISTS: [&str; 2] = ["runtimeArguments", "packageArguments"];
const NAMED_LISTS: [&str; 2] = ["environmentVariables", "headers"];

pub(super) fn with_current_keys(value: &Value) -> Value {
    match value {
        Value::Array(elements) => elements.iter().map(with_current_keys).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| with_current_key(key, member)).collect()
        }
        other => other.clone(),
    }
}

fn with_current_key(key: &str, member: &Value) -> (String, Value) {
    if key == "variables" {
        // The keys in here are the publisher's own names.
        let variables = members(member).map(|(name, input)| (name, with_current_keys(input)));
        return (key.to_owned(), variables.collect());
    }
    let renamed = RENAMED_KEYS.iter().find(|(old, _)| *old == key);
    (renamed.map_or(key, |(_, new)| new).to_owned(), with_current_keys(member))
}

/// Finds a list of a package or of a remote that cannot be read, and returns its key.
pub(super) fn malformed_list(listed: &Value) -> Option<&'static str> {
    let is_malformed = |key: &str, is_sound: fn(&Value) -> bool| {
        let list = &listed[key];
        !(list.is_null() || list.is_array()) || !elements(list).iter().all(is_sound)
    };
    let arguments = ARGUMENT_LISTS.into_iter().find(|key| is_malformed(key, is_argument));
    arguments.or_else(|| NAMED_LISTS.into_iter().find(|key| is_malformed(key, is_named_input)))
}

fn is_argument(argument: &Value) -> bool {
    match argument["type"].as_str() {
        Some("named") => is_named_input(argument),
        Some("positional") | None => is_input(argument),
        Some(_) => false,
    }
}

fn is_named_input(input: &Value) -> bool {
    is_input(input) && input["name"].as_str().is_some_and(|name| !name.is_empty())
}

fn is_input(input: &Value) -> bool {
    input.is_object() && !input["value"].is_object() && !input["value"].is_array()
}
