//! Between the two eras, and down to the older revisions. All texts are raw JSON.

use serde_json::{Value, json};
use stockade_json::Object;

use crate::code;
use crate::message::{
    CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, META_PREFIX, PROTOCOL_VERSION, SERVER_INFO,
};
use crate::revision::Revision;

const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(usize);

impl Level {
    pub const LOWEST: Self = Self(0);

    pub fn parse(json: &str) -> Option<Self> {
        LEVELS.iter().position(|name| *name == json.trim_matches('"')).map(Self)
    }

    pub fn name(self) -> &'static str {
        LEVELS[self.0]
    }
}

pub fn own_info() -> Value {
    json!({ "name": "stockade", "version": env!("CARGO_PKG_VERSION") })
}

/// A request with its parameters changed.
pub fn with_params(message: &str, change: impl FnOnce(&mut Object<'_>)) -> String {
    Object::edited(message, |message| message.edit("params", change))
}

pub fn request_for_modern(request: &str, capabilities: &Value, level: Option<Level>) -> String {
    with_params(request, |params| {
        params.edit("_meta", |meta| {
            meta.set(PROTOCOL_VERSION, json!(Revision::MODERN.date()));
            meta.set(CLIENT_CAPABILITIES, capabilities);
            meta.set_if_absent(CLIENT_INFO, own_info());
            level.into_iter().for_each(|level| meta.set(LOG_LEVEL, json!(level.name())));
        });
    })
}

pub fn request_for_legacy(request: &str) -> String {
    with_params(request, |params| {
        params.retain(|key| !(matches!(key, "inputResponses" | "requestState")));
        params.edit("_meta", |meta| meta.retain(|key| !(key.starts_with(META_PREFIX))));
        let is_empty = params.get("_meta") == Some("{}");
        params.retain(|key| !(key == "_meta" && is_empty));
    })
}

pub fn result_for_modern(result: &str) -> String {
    Object::edited(result, |result| {
        result.set_if_absent("resultType", json!("complete"));
        let cacheable =
            ["tools", "prompts", "resources", "resourceTemplates", "contents", "supportedVersions"];
        // What is served follows the rules, which can change at any moment.
        if cacheable.iter().any(|key| result.get(key).is_some()) {
            result.set_if_absent("ttlMs", 0);
            result.set_if_absent("cacheScope", json!("private"));
        }
        result.edit("_meta", |meta| meta.set_if_absent(SERVER_INFO, own_info()));
    })
}

/// A legacy server's error, as a modern client should get it.
pub fn error_for_modern(error: &str) -> Result<String, String> {
    match code::of(error) {
        Some(code::LEGACY_RESOURCE_NOT_FOUND) => {
            Err(Object::edited(error, |error| error.set("code", code::INVALID_PARAMS)))
        }
        Some(code::LEGACY_URL_ELICITATION) => {
            let data = Object::parse(error).unwrap_or_default().value("data");
            let wanted = data["elicitations"].as_array().into_iter().flatten().zip(1..);
            let requests: Value = wanted
                .map(|(params, key)| {
                    (format!("{key}"), json!({ "method": "elicitation/create", "params": params }))
                })
                .collect();
            Ok(json!({ "resultType": "input_required", "inputRequests": requests }).to_string())
        }
        _ => Err(error.to_owned()),
    }
}

pub fn is_interim(result: &str) -> bool {
    const INTERIM: &str = "input_required";
    // Most results are told apart without parsing. An escape could hide the word.
    (result.contains(INTERIM) || result.contains("\\u00"))
        && Object::parse(result)
            .ok()
            .is_some_and(|result| result.string("resultType").is_some_and(|kind| kind == INTERIM))
}

/// Before 2026-07-28, a tool's output and its schema had to be objects.
pub fn has_bare_output(definition: &str) -> bool {
    let schema = Object::parse(definition).unwrap_or_default().value("outputSchema");
    schema.is_object() && schema["type"] != "object"
}

pub fn tool_for_legacy(definition: &str) -> String {
    Object::edited(definition, |tool| {
        let mut inner = tool.value("outputSchema");
        // References count from the root.
        let definitions = inner.as_object_mut().and_then(|inner| inner.shift_remove("$defs"));
        let mut outer =
            json!({ "type": "object", "properties": { "result": inner }, "required": ["result"] });
        definitions.into_iter().for_each(|definitions| outer["$defs"] = definitions);
        tool.set("outputSchema", outer);
    })
}

pub fn result_for_legacy(result: &str, has_bare_output: bool) -> String {
    Object::edited(result, |result| {
        result.retain(|key| !(matches!(key, "resultType" | "ttlMs" | "cacheScope")));
        if let Some(output) = result
            .get("structuredContent")
            .filter(|output| has_bare_output || !output.starts_with('{'))
        {
            result.set("structuredContent", format!("{{\"result\":{output}}}"));
        }
    })
}

/// `None` unless it has content that this revision lacks, which then becomes what it does have.
pub fn result_for_revision(result: &str, revision: Revision) -> Option<String> {
    let may_have = |kind: &str| revision < Revision::V2025_06_18 && result.contains(kind);
    let convert = |block: &mut Object<'_>| {
        let older = match block.string("type").as_deref() {
            Some("resource_link") => json!({ "type": "text", "text": block.to_string() }),
            Some("audio") if revision < Revision::V2025_03_26 => {
                json!({ "type": "resource", "resource": { "uri": "audio:inline", "mimeType": block.value("mimeType"), "blob": block.value("data") } })
            }
            _ => return,
        };
        block.retain(|_| false);
        older.as_object().into_iter().flatten().for_each(|(key, value)| block.set(key, value));
    };
    (may_have("\"resource_link\"") || may_have("\"audio\""))
        .then(|| Object::edited(result, |result| each_block(result, convert)))
}

/// Changes each block of content in a tool's or a prompt's result.
pub(crate) fn each_block(result: &mut Object<'_>, change: impl Fn(&mut Object<'_>)) {
    result.edit_each("content", &change);
    result.edit_each("messages", |message| message.edit_each("content", &change));
}
