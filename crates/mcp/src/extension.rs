//! The extensions that a party declares in its capabilities.

use serde_json::{Value, json};

pub(crate) fn is_declared(capabilities: &Value, name: &str) -> bool {
    capabilities["extensions"][name].is_object()
}

/// Keeps the party's own settings, if it has declared the extension already.
pub(crate) fn declare(capabilities: &mut Value, name: &str, settings: Value) {
    if is_declared(capabilities, name) {
        return;
    }
    let Some(capabilities) = capabilities.as_object_mut() else { return };
    let extensions = capabilities.entry("extensions").or_insert(Value::Null);
    if !extensions.is_object() {
        *extensions = json!({});
    }
    extensions[name] = settings;
}
