//! Appends messages, each with its line end, to a buffer. Ids and values are raw JSON.

use std::fmt::Display;

use serde_json::json;

use crate::reply::Reply;

/// Copies a message with some parts replaced. Each part must be a slice of `text`.
pub fn spliced(out: &mut Vec<u8>, text: &str, replacements: &mut [(&str, &str)]) {
    replacements.sort_unstable_by_key(|(part, _)| part.as_ptr());
    out.reserve(text.len() + 64);
    let mut copied = 0;
    for (part, replacement) in replacements {
        let start = offset_of(part, text);
        out.extend_from_slice(&text.as_bytes()[copied..start]);
        out.extend_from_slice(replacement.as_bytes());
        copied = start + part.len();
    }
    out.extend_from_slice(&text.as_bytes()[copied..]);
    out.push(b'\n');
}

/// Returns `text` with one part, which must be a slice of it, replaced.
pub fn replaced(text: &str, part: &str, replacement: &str) -> String {
    let start = offset_of(part, text);
    [&text[..start], replacement, &text[start + part.len()..]].concat()
}

fn offset_of(part: &str, text: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// A request, without a line end.
pub fn request_text(id: u64, method: &str, params: impl Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, json!(method))
}

/// A notification, without a line end.
pub fn notification_text(method: &str, params: impl Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json!(method))
}

pub fn line(out: &mut Vec<u8>, message: &str) {
    spliced(out, message, &mut []);
}

/// A notification that has no parameters.
pub fn bare_notification(out: &mut Vec<u8>, method: &str) {
    line(out, &format!(r#"{{"jsonrpc":"2.0","method":{}}}"#, json!(method)));
}

pub fn response(out: &mut Vec<u8>, id: &str, reply: &Reply<'_>) {
    let key = match reply {
        Reply::Result(_) => r#","result":"#,
        Reply::Error(_) => r#","error":"#,
    };
    out.reserve(reply.json().len() + id.len() + 64);
    for part in [r#"{"jsonrpc":"2.0","id":"#, id, key, reply.json(), "}\n"] {
        out.extend_from_slice(part.as_bytes());
    }
}
