//! Translates between the two eras, and down to the older revisions. All texts are raw JSON.

use serde_json::{Value, json};
use stockade_json::{Object, elements};

use crate::code;
use crate::params::{
    CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, META_PREFIX, PROTOCOL_VERSION, SERVER_INFO,
};
use crate::repair;
use crate::reply::{INPUT_REQUIRED, Reply};
use crate::revision::Revision;

const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A level of logging.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(usize);

impl Level {
    pub const LOWEST: Self = Self(0);

    pub fn parse(json: &str) -> Option<Self> {
        let name = stockade_json::string(json)?;
        LEVELS.iter().position(|known| *known == name).map(Self)
    }

    pub fn name(self) -> &'static str {
        LEVELS[self.0]
    }
}

/// Stockade's own `clientInfo` or `serverInfo`.
pub fn own_info() -> Value {
    json!({ "name": "stockade", "version": env!("CARGO_PKG_VERSION") })
}

/// A message with its parameters changed.
pub fn with_params(message: &str, change: impl FnOnce(&mut Object<'_>)) -> String {
    Object::edited(message, |message| message.edit("params", change))
}

pub fn request_for_modern(request: &str, capabilities: &Value, level: Option<Level>) -> String {
    with_params(request, |params| {
        params.edit("_meta", |meta| {
            meta.set(PROTOCOL_VERSION, json!(Revision::MODERN.date()));
            meta.set(CLIENT_CAPABILITIES, capabilities);
            meta.set_if_absent(CLIENT_INFO, own_info());
            if let Some(level) = level {
                meta.set(LOG_LEVEL, json!(level.name()));
            }
        });
    })
}

pub fn request_for_legacy(request: &str) -> String {
    with_params(request, |params| {
        params.remove("inputResponses");
        params.remove("requestState");
        params.edit("_meta", |meta| meta.retain(|key| !key.starts_with(META_PREFIX)));
        if params.get("_meta") == Some("{}") {
            params.remove("_meta");
        }
    })
}

/// A reply in the legacy era's form, as a modern client should get it.
pub fn reply_for_modern(reply: &Reply<'_>) -> Reply<'static> {
    match reply {
        Reply::Result(result) => Reply::result(result_for_modern(result)),
        Reply::Error(error) => error_for_modern(error),
    }
}

fn result_for_modern(result: &str) -> String {
    const CACHEABLE: [&str; 6] =
        ["tools", "prompts", "resources", "resourceTemplates", "contents", "supportedVersions"];
    Object::edited(result, |result| {
        result.set_if_absent("resultType", json!("complete"));
        // What is served follows the rules, which can change at any moment.
        if CACHEABLE.iter().any(|key| result.get(key).is_some()) {
            result.set_if_absent("ttlMs", 0);
            result.set_if_absent("cacheScope", json!("private"));
        }
        result.edit("_meta", |meta| meta.set_if_absent(SERVER_INFO, own_info()));
    })
}

fn error_for_modern(error: &str) -> Reply<'static> {
    match code::of(error) {
        Some(code::LEGACY_RESOURCE_NOT_FOUND) => {
            let error = Object::edited(error, |error| error.set("code", code::INVALID_PARAMS));
            Reply::Error(error.into())
        }
        Some(code::LEGACY_URL_ELICITATION) => {
            let error = Object::parse(error).unwrap_or_default();
            let data = error.object("data");
            let elicitations = elements(data.get("elicitations").unwrap_or("[]"));
            let mut questions = Object::default();
            for (params, key) in elicitations.unwrap_or_default().into_iter().zip(1..) {
                questions.push(&format!("{key}"), question("elicitation/create", params));
            }
            Reply::result(input_required(&questions).to_string())
        }
        _ => Reply::Error(error.to_owned().into()),
    }
}

/// One member of a modern result's `inputRequests`.
pub fn question(method: &str, params: impl std::fmt::Display) -> String {
    format!(r#"{{"method":{},"params":{params}}}"#, json!(method))
}

/// The modern result that puts these questions to a client.
pub fn input_required(questions: &Object<'_>) -> Object<'static> {
    let mut result = Object::default();
    result.push("resultType", json!(INPUT_REQUIRED));
    result.push("inputRequests", questions);
    result
}

/// Whether a modern result asks for input, so that the request has to be made again.
pub fn requires_input(result: &Object<'_>) -> bool {
    result.string("resultType").is_some_and(|kind| kind == INPUT_REQUIRED)
}

/// Whether a tool's output is not an object. Before 2026-07-28, output and its schema had to be.
pub fn has_bare_output(definition: &str) -> bool {
    if !definition.contains("outputSchema") {
        return false;
    }
    let schema = Object::parse(definition).unwrap_or_default().value("outputSchema");
    schema.is_object() && schema["type"] != "object"
}

/// Wraps a tool's bare output schema in an object, under the key `result`.
pub fn tool_for_legacy(definition: &str) -> String {
    Object::edited(definition, |tool| match repair::under_result(tool.value("outputSchema")) {
        Some(wrapped) => tool.set("outputSchema", wrapped),
        None => tool.remove("outputSchema"),
    })
}

/// `has_bare_output` says that the tool's schema was wrapped by [`tool_for_legacy`].
pub fn result_for_legacy(mut result: Object<'_>, has_bare_output: bool) -> String {
    result.retain(|key| !matches!(key, "resultType" | "ttlMs" | "cacheScope"));
    if let Some(output) = result.get("structuredContent")
        && (has_bare_output || !output.starts_with('{'))
    {
        result.set("structuredContent", format!("{{\"result\":{output}}}"));
    }
    result.to_string()
}

/// Converts the kinds of content that an older revision lacks. `None` if there is none to convert.
pub fn result_for_revision(result: &str, revision: Revision) -> Option<String> {
    if revision >= Revision::V2025_06_18 {
        return None;
    }
    if !result.contains("\"resource_link\"") && !result.contains("\"audio\"") {
        return None;
    }
    let convert = |block: &mut Object<'_>| block_for_revision(block, revision);
    Some(Object::edited(result, |result| edit_blocks(result, convert)))
}

fn block_for_revision(block: &mut Object<'_>, revision: Revision) {
    let mut converted = Object::default();
    match block.string("type").as_deref() {
        Some("resource_link") => {
            converted.push("type", json!("text"));
            converted.push("text", json!(block.to_string()));
        }
        Some("audio") if revision < Revision::V2025_03_26 => {
            let resource = json!({
                "uri": "audio:inline",
                "mimeType": block.value("mimeType"),
                "blob": block.value("data"),
            });
            converted.push("type", json!("resource"));
            converted.push("resource", resource);
        }
        _ => return,
    }
    *block = converted;
}

/// Changes each block of content in a tool's or a prompt's result.
pub(crate) fn edit_blocks(result: &mut Object<'_>, change: impl Fn(&mut Object<'_>)) {
    result.edit_each("content", &change);
    result.edit_each("messages", |message| message.edit_each("content", &change));
}
