//! The HTTP headers that repeat parts of a modern request, for proxies to route by.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use stockade_json::{Object, string, to_value};

use crate::message::Request;

pub const SESSION: &str = "mcp-session-id";
pub const VERSION: &str = "mcp-protocol-version";
const ANNOTATION: &str = "x-mcp-header";

/// The arguments that a tool wants repeated in headers.
#[derive(Debug, Clone, Default)]
pub struct Mirrors(Vec<Mirror>);

#[derive(Debug, Clone)]
struct Mirror {
    header: String,
    /// The keys that lead from the arguments to the value.
    path: Vec<String>,
}

/// A client must drop a tool that has an invalid annotation.
#[derive(Debug, thiserror::Error)]
#[error("an `{ANNOTATION}` annotation is invalid")]
pub struct InvalidAnnotation;

impl Mirrors {
    pub fn of(definition: &str) -> Result<Self, InvalidAnnotation> {
        let mut mirrors = Self::default();
        if !definition.contains(ANNOTATION) {
            return Ok(mirrors);
        }
        let tool = Object::parse(definition).map_err(|_| InvalidAnnotation)?;
        if let Some(schema) = tool.get("inputSchema") {
            mirrors.collect(&to_value(schema).map_err(|_| InvalidAnnotation)?, Some(&[]))?;
        }
        Ok(mirrors)
    }

    /// `path` is `None` below any keyword but `properties`, where no annotation may be.
    fn collect(&mut self, schema: &Value, path: Option<&[&str]>) -> Result<(), InvalidAnnotation> {
        let Value::Object(keywords) = schema else {
            for element in schema.as_array().into_iter().flatten() {
                self.collect(element, None)?;
            }
            return Ok(());
        };
        if let Some(annotation) = keywords.get(ANNOTATION) {
            self.add(annotation, &schema["type"], path.ok_or(InvalidAnnotation)?)?;
        }
        for (keyword, inner) in keywords {
            match (keyword.as_str(), inner) {
                ("properties", Value::Object(properties)) => {
                    for (name, property) in properties {
                        let inner_path = path.map(|path| [path, &[name]].concat());
                        self.collect(property, inner_path.as_deref())?;
                    }
                }
                // These hold values, which are not schemas.
                ("default" | "const" | "enum" | "examples", _) => {}
                _ => self.collect(inner, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, kind: &Value, path: &[&str]) -> Result<(), InvalidAnnotation> {
        let name = name.as_str().filter(|name| is_token(name)).ok_or(InvalidAnnotation)?;
        let header = format!("mcp-param-{}", name.to_ascii_lowercase());
        if !fits_in_a_header(kind) || self.0.iter().any(|other| other.header == header) {
            return Err(InvalidAnnotation);
        }
        self.0.push(Mirror { header, path: path.iter().map(|key| (*key).to_owned()).collect() });
        Ok(())
    }
}

/// Whether the name is a token as RFC 9110 defines it.
fn is_token(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !name.is_empty() && name.bytes().all(is_allowed)
}

/// `kind` is a schema's `type`.
fn fits_in_a_header(kind: &Value) -> bool {
    let is_plain = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    is_plain(kind) || kind.as_array().is_some_and(|kinds| kinds.iter().any(is_plain))
}

/// A header that goes with a request.
#[derive(Debug)]
pub struct Expected {
    pub name: String,
    /// `None` if the header must be left out.
    pub value: Option<String>,
}

/// The headers for a request's method, for the name that it asks for, and for its mirrored arguments.
pub fn of_request(request: &Request<'_>, mirrors: &Mirrors) -> Vec<Expected> {
    let method = Some(request.method.to_string());
    let mut headers = vec![Expected { name: "mcp-method".to_owned(), value: method }];
    let name = match &*request.method {
        "tools/call" | "prompts/get" => request.name(),
        "resources/read" => request.uri(),
        "tasks/get" | "tasks/update" | "tasks/cancel" => {
            request.params.all().string("taskId").map(Into::into)
        }
        _ => None,
    };
    if let Some(name) = name {
        headers.push(Expected { name: "mcp-name".to_owned(), value: Some(name.into()) });
    }
    for Mirror { header, path } in &mirrors.0 {
        headers.push(Expected { name: header.clone(), value: text_at(request.arguments(), path) });
    }
    headers
}

/// The value that `path` leads to, as a header has it. `None` if it is missing or null.
fn text_at(json: &str, path: &[String]) -> Option<String> {
    if let [key, rest @ ..] = path {
        return text_at(Object::parse(json).ok()?.get(key)?, rest);
    }
    if json == "null" {
        return None;
    }
    Some(string(json).unwrap_or(json.into()).into_owned())
}

pub fn encode(value: &str) -> String {
    let is_safe = value.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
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
