//! The HTTP headers that repeat parts of a modern request, for proxies to route by.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use stockade_json::Object;

use crate::message::{self, Params};

pub const SESSION: &str = "mcp-session-id";
pub const VERSION: &str = "mcp-protocol-version";
const ANNOTATION: &str = "x-mcp-header";

/// The arguments that a tool wants repeated: each header's name, and the way to its argument.
#[derive(Debug, Clone, Default)]
pub struct Mirrors(Vec<(String, Vec<String>)>);

impl Mirrors {
    /// `None` if an annotation is invalid, for which a client must drop the tool.
    pub fn of(definition: &str) -> Option<Self> {
        let mut mirrors = Self::default();
        if definition.contains(ANNOTATION) {
            mirrors
                .collect(&Object::parse(definition).ok()?.value("inputSchema"), Some(Vec::new()))?;
        }
        Some(mirrors)
    }

    /// `path` is `None` below any keyword but `properties`, where no annotation may be.
    fn collect(&mut self, schema: &Value, path: Option<Vec<String>>) -> Option<()> {
        let Value::Object(keywords) = schema else {
            return schema
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|one| self.collect(one, None));
        };
        if let Some(name) = keywords.get(ANNOTATION) {
            let is_token = |name: &&str| {
                !name.is_empty()
                    && name
                        .bytes()
                        .all(|c| c.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&c))
            };
            let name =
                format!("mcp-param-{}", name.as_str().filter(is_token)?.to_ascii_lowercase());
            let is_plain =
                |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
            let is_plain = is_plain(&schema["type"])
                || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(is_plain));
            (is_plain && self.0.iter().all(|(other, _)| *other != name)).then_some(())?;
            self.0.push((name, path.clone()?));
        }
        keywords.iter().try_for_each(|(keyword, inner)| match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => {
                properties.iter().try_for_each(|(name, property)| {
                    self.collect(
                        property,
                        path.clone().map(|path| [path, vec![name.clone()]].concat()),
                    )
                })
            }
            ("default" | "const" | "enum" | "examples", _) => Some(()),
            _ => self.collect(inner, None),
        })
    }
}

/// Each header that goes with a request, with its value, or `None` if it must be left out.
pub fn of_request(
    method: &str,
    params: &Params<'_>,
    mirrors: &Mirrors,
) -> Vec<(String, Option<String>)> {
    let mut headers = vec![("mcp-method".to_owned(), Some(method.to_owned()))];
    let named = match method {
        "tools/call" | "prompts/get" => params.name,
        _ => params.uri.filter(|_| method == "resources/read"),
    };
    headers.extend(
        named.and_then(message::string).map(|name| ("mcp-name".to_owned(), Some(name.into()))),
    );
    for (name, path) in &mirrors.0 {
        let arguments = params.arguments.map(str::to_owned);
        let value = path
            .iter()
            .fold(arguments, |json, key| Some(Object::parse(&json?).ok()?.get(key)?.to_owned()));
        let text = value
            .filter(|json| json != "null")
            .map(|json| serde_json::from_str(&json).unwrap_or(json));
        headers.push((name.clone(), text));
    }
    headers
}

pub fn encode(value: &str) -> String {
    let is_safe = value.bytes().all(|c| c == b' ' || c.is_ascii_graphic())
        && value.trim() == value
        && !value.starts_with("=?base64?");
    if is_safe { value.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(value)) }
}

pub fn decode(header: &str) -> Option<String> {
    match header.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}
