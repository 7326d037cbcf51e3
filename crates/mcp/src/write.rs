//! Appends messages, each with its line end, to a buffer. Ids and values are raw JSON.

use std::fmt::Display;

use serde_json::{Value, json};

/// Copies a message with some parts replaced. Each part must be a slice of `text`.
pub fn spliced(out: &mut Vec<u8>, text: &str, replacements: &mut [(&str, &str)]) {
    replacements.sort_unstable_by_key(|(part, _)| part.as_ptr());
    out.reserve(text.len() + 64);
    let mut copied = 0;
    for (part, replacement) in replacements {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        out.extend_from_slice(&text.as_bytes()[copied..start]);
        out.extend_from_slice(replacement.as_bytes());
        copied = start + part.len();
    }
    out.extend_from_slice(&text.as_bytes()[copied..]);
    out.push(b'\n');
}

pub fn request(out: &mut Vec<u8>, id: u64, method: &str, params: impl Display) {
    let (id, method, params) = (id.to_string(), json!(method).to_string(), params.to_string());
    message(out, &["\"id\":", &id, ",\"method\":", &method, ",\"params\":", &params]);
}

pub fn notification(out: &mut Vec<u8>, method: &str, params: Option<&Value>) {
    let params = params.map(|params| format!(",\"params\":{params}")).unwrap_or_default();
    message(out, &["\"method\":", &json!(method).to_string(), &params]);
}

pub fn line(out: &mut Vec<u8>, message: &str) {
    spliced(out, message, &mut []);
}

pub fn result(out: &mut Vec<u8>, id: &str, result: &str) {
    message(out, &["\"id\":", id, ",\"result\":", result]);
}

pub fn error(out: &mut Vec<u8>, id: &str, code: i32, text: &str) {
    outcome(out, id, Err(&json!({ "code": code, "message": text }).to_string()));
}

pub fn outcome(out: &mut Vec<u8>, id: &str, outcome: Result<&str, &str>) {
    match outcome {
        Ok(value) => result(out, id, value),
        Err(error) => message(out, &["\"id\":", id, ",\"error\":", error]),
    }
}

fn message(out: &mut Vec<u8>, members: &[&str]) {
    for part in ["{\"jsonrpc\":\"2.0\","].iter().chain(members).chain(&["}\n"]) {
        out.extend_from_slice(part.as_bytes());
    }
}
