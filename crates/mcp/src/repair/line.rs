//! Finds the messages in a server's line that is not one regular message.
//!
//! The result is only text. It is parsed, masked and checked like any line that needed no repair.

use std::borrow::Cow;
use std::fmt::Write;

use stockade_json::{Object, elements, leading_value};

use super::response;
use crate::message::Message;

/// What Python's `json` writes for the numbers that JSON lacks.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Each message is worded for an addon's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LineRepair {
    #[error("replaced bytes that are not UTF-8 with U+FFFD")]
    Encoding,
    #[error("replaced NaN or Infinity with null")]
    NotFinite,
    #[error("escaped a control character in a string")]
    ControlCharacter,
    #[error("split a line that holds a batch, or several messages")]
    Split,
    #[error("set `jsonrpc` to \"2.0\"")]
    Version,
    #[error("removed an empty member that does not belong in its message")]
    EmptyMember,
    #[error("replaced a null result with an empty one")]
    NullResult,
    #[error("gave an error a whole number as its code, and a text as its message")]
    Error,
}

#[derive(Debug, Default)]
pub struct Salvaged {
    pub messages: Vec<String>,
    /// The text around the messages, such as a banner that had no line end.
    pub noise: String,
    pub repairs: Vec<LineRepair>,
}

/// `None` if the line holds nothing that is meant as a message.
pub fn salvage(line: &[u8]) -> Option<Salvaged> {
    memchr::memchr(b'{', line)?;
    let mut salvaged = Salvaged::default();
    let text = String::from_utf8_lossy(line);
    if matches!(text, Cow::Owned(_)) {
        salvaged.repairs.push(LineRepair::Encoding);
    }
    let text = text.trim_start_matches('\u{FEFF}');
    let (banner, json) = text.split_at(start_of_json(text)?);
    let json = as_strict_json(json, &mut salvaged.repairs);

    let mut values = Vec::new();
    let mut rest = json.as_str();
    while rest.starts_with(['{', '['])
        && let Ok((value, after)) = leading_value(rest)
    {
        values.extend(elements(value).unwrap_or_else(|_| vec![value]));
        rest = after.trim_start();
    }
    // A message that was closed too early must not pass for a whole one.
    if rest.contains(['"', '}']) {
        return None;
    }
    if values.len() > 1 || json.starts_with('[') {
        salvaged.repairs.push(LineRepair::Split);
    }

    salvaged.noise = [banner, rest].concat();
    let has_noise = !salvaged.noise.is_empty();
    for value in values {
        match Object::parse(value) {
            Ok(message) if is_meant_as_message(&message) => {
                let message = response::regular(message, &mut salvaged.repairs);
                // A server that logs its own traffic would seem to send requests.
                if !has_noise || is_response(&message) {
                    salvaged.messages.push(message);
                }
            }
            _ => salvaged.noise.push_str(value),
        }
    }
    if salvaged.messages.is_empty() { None } else { Some(salvaged) }
}

fn start_of_json(text: &str) -> Option<usize> {
    let is_batch = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
    if is_batch || text.starts_with('{') { Some(0) } else { text.find("{\"") }
}

/// Whether the line's JSON comes after a label, as in `got {…}` or `reply: {…}`. That is how a
/// server logs what it has fetched or received, and such JSON can have any id.
pub fn is_labelled(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    let before = &text[..start_of_json(&text).unwrap_or(0)];
    let label = before.trim_end();
    let ends_in_a_word = label.ends_with(|last: char| last.is_alphanumeric() || last == ']');
    label.ends_with([':', '=', '>', '-']) || ends_in_a_word && label != before
}

/// A printed row or a line of a JSON log may well have an `id`, a `result` or an `error`. So without
/// `jsonrpc`, an object needs all that a message has, and nothing more.
fn is_meant_as_message(object: &Object<'_>) -> bool {
    const MEMBERS: [&str; 5] = ["id", "method", "params", "result", "error"];
    let has = |key| object.get(key).is_some();
    if has("jsonrpc") {
        return true;
    }
    let has_result = object.get("result").is_some_and(|raw| raw == "null" || raw.starts_with('{'));
    let is_answer = has("id") && (has_result || has("error"));
    (is_answer || has("method")) && object.members().all(|(key, _)| MEMBERS.contains(&key))
}

fn is_response(message: &str) -> bool {
    matches!(Message::parse(message.as_bytes()), Ok(Message::Response(_)))
}

/// Rewrites the two things that careless writers put in JSON and that have only one reading.
fn as_strict_json(mut rest: &str, repairs: &mut Vec<LineRepair>) -> String {
    let mut strict = String::with_capacity(rest.len());
    let mut in_string = false;
    let mut is_escaped = false;
    let mut note = |repair| {
        if !repairs.contains(&repair) {
            repairs.push(repair);
        }
    };
    while let Some(next) = rest.chars().next() {
        if !in_string && let Some(word) = NOT_FINITE.iter().find(|word| rest.starts_with(**word)) {
            note(LineRepair::NotFinite);
            strict.push_str("null");
            rest = &rest[word.len()..];
            continue;
        }
        if in_string && !is_escaped && next < ' ' {
            note(LineRepair::ControlCharacter);
            let _ = write!(strict, "\\u{:04x}", u32::from(next));
        } else {
            strict.push(next);
        }
        in_string ^= next == '"' && !is_escaped;
        is_escaped = in_string && next == '\\' && !is_escaped;
        rest = &rest[next.len_utf8()..];
    }
    strict
}
