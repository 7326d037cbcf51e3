//! Writes the keys of an entry that run `stockade serve`, in its client's format.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::Connector;
use crate::entry::STOCKADE;
use crate::profile::EntryFormat;

/// The keys that say how a server is reached. Stockade leaves an entry's other keys alone.
/// Codex loads no config at all if an entry with a command has a key that is for an address.
const TRANSPORT_KEYS: &[&str] = &[
    "command",
    "args",
    "env",
    "environment",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "transport",
    "headers",
    "http_headers",
    "env_http_headers",
    "headersHelper",
    "http_headers_helper",
    "http_headers_helper_env_vars",
    "bearer_token",
    "bearer_token_env_var",
    "oauth",
    "oauth_resource",
    "scopes",
    "auth",
    "authProviderType",
    "targetAudience",
    "targetServiceAccount",
];

impl Connector<'_> {
    pub(super) fn variables_key(&self) -> &'static str {
        match self.file.client.profile().entry_format {
            EntryFormat::Plain | EntryFormat::Typed => "env",
            EntryFormat::CommandArray => "environment",
        }
    }

    /// Makes an entry run `stockade serve` with the flags. A null entry is a new entry.
    pub(super) fn set_transport(
        &self,
        entry: &mut Value,
        flags: Vec<String>,
        variables: Map<String, Value>,
    ) {
        let transport = self.transport_for(entry, flags, variables);
        let mut members = entry.as_object().cloned().unwrap_or_default();
        // A key that is set again is not removed first, so that the key keeps its position.
        members.retain(|key, _| {
            !TRANSPORT_KEYS.contains(&key.as_str()) || transport.get(key).is_some()
        });
        if let Value::Object(transport) = transport {
            members.extend(transport);
        }
        *entry = members.into();
    }

    /// Returns the keys that run `stockade serve`, in the format of the client and of the entry.
    fn transport_for(
        &self,
        entry: &Value,
        flags: Vec<String>,
        mut variables: Map<String, Value>,
    ) -> Value {
        let format = self.file.client.profile().entry_format;
        let program = self.program.as_deref().and_then(Path::to_str).unwrap_or(STOCKADE);
        let mut args = vec!["serve".to_owned()];
        args.extend(flags);

        let is_nested = entry["command"].is_object();
        let needs_type =
            entry["type"].is_string() || (format == EntryFormat::Typed && entry.is_null());
        let mut transport = if format == EntryFormat::CommandArray {
            args.insert(0, program.to_owned());
            json!({ "type": "local", "command": args })
        } else if is_nested {
            json!({ "path": program, "args": args })
        } else if needs_type {
            json!({ "type": "stdio", "command": program, "args": args })
        } else {
            json!({ "command": program, "args": args })
        };

        variables.extend(self.store_variables.clone());
        if !variables.is_empty() {
            transport[self.variables_key()] = variables.into();
        }
        if is_nested { json!({ "command": transport }) } else { transport }
    }
}
