//! Checks that nothing which an entry says would be lost on the way.

use serde_json::Value;

use crate::Unmovable;
use crate::entry::launch_settings;

/// The keys that an import reads.
const READ_KEYS: &[&str] = &[
    "type",
    "transport",
    "command",
    "path",
    "args",
    "env",
    "environment",
    "env_vars",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
];
/// The keys that stay in the entry, where the client applies them to the gateway as it did to the
/// server, and those that only describe the server.
const CLIENT_KEYS: &[&str] = &[
    "enabled",
    "disabled",
    "required",
    "timeout",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "initTimeout",
    "trust",
    "alwaysAllow",
    "alwaysLoad",
    "autoApprove",
    "autoStart",
    "tools",
    "includeTools",
    "excludeTools",
    "enabled_tools",
    "disabled_tools",
    "disabledTools",
    "default_tools_approval_mode",
    "supports_parallel_tool_calls",
    "dev",
    "name",
    "id",
    "title",
    "displayName",
    "description",
    "comment",
    "comments",
    "note",
    "notes",
    "icon",
    "gallery",
    "version",
    "source",
    "homepage",
    "category",
    "tags",
    "metadata",
];
/// How people start a key that is a comment.
const COMMENT_PREFIXES: &[&str] = &["_", "$", "//", "#"];
/// The keys that say how the client logs in to a remote server.
const LOGIN_KEYS: &[&str] = &[
    "oauth",
    "auth",
    "scopes",
    "oauth_resource",
    "authProviderType",
    "targetAudience",
    "targetServiceAccount",
];
const LOCAL_TYPES: &[&str] = &["stdio", "local"];
const REMOTE_TYPES: &[&str] = &["http", "sse", "remote", "streamablehttp"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Local,
    Remote,
}

/// Returns the kind of server that the entry says it is, if it says.
pub(super) fn declared_kind(entry: &Value) -> Result<Option<Kind>, Unmovable> {
    let Some(written) = entry["type"].as_str().or(entry["transport"].as_str()) else {
        return Ok(None);
    };
    let name = written.to_lowercase().replace(['-', '_'], "");
    if LOCAL_TYPES.contains(&name.as_str()) {
        Ok(Some(Kind::Local))
    } else if REMOTE_TYPES.contains(&name.as_str()) {
        Ok(Some(Kind::Remote))
    } else {
        Err(Unmovable::UnknownTransport { name: written.to_owned() })
    }
}

/// Fails on the first key that could change how the server is started or reached.
pub(super) fn check_understood(entry: &Value) -> Result<(), Unmovable> {
    for object in [entry, launch_settings(entry)] {
        for (key, value) in object.as_object().into_iter().flatten() {
            if !is_empty(value) {
                check_key(entry, key, value)?;
            }
        }
    }
    Ok(())
}

fn check_key(entry: &Value, key: &str, value: &Value) -> Result<(), Unmovable> {
    if LOGIN_KEYS.contains(&key) {
        if is_usual_login(entry, key, value) {
            return Ok(());
        }
        return Err(Unmovable::OwnLogin { key: key.to_owned() });
    }
    let is_understood = match key {
        "headersHelper" | "http_headers_helper" => {
            return Err(Unmovable::HeadersHelper { key: key.to_owned() });
        }
        "sandboxEnabled" => *value == false,
        "type" | "transport" | "cwd" | "envFile" | "bearer_token_env_var" => value.is_string(),
        _ => {
            READ_KEYS.contains(&key)
                || CLIENT_KEYS.contains(&key)
                || COMMENT_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        }
    };
    if is_understood { Ok(()) } else { Err(Unmovable::UnknownKey { key: key.to_owned() }) }
}

/// Whether the key asks for nothing that `addon login` does not do by itself.
fn is_usual_login(entry: &Value, key: &str, value: &Value) -> bool {
    let only_switches =
        value.as_object().is_some_and(|keys| keys.keys().all(|key| key == "enabled"));
    value.is_boolean() || only_switches || (key == "oauth_resource" && *value == entry["url"])
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
