//! Repairs a message's envelope, and an error's code and message.

use serde_json::json;
use stockade_json::{Object, elements, string};

use super::line::LineRepair;
use crate::code;
use crate::message::Response;
use crate::reply::Reply;

/// JavaScript holds no larger whole number exactly, and its clients refuse one as a code.
const MAX_CODE: f64 = 9_007_199_254_740_991.0;
const NO_MESSAGE: &str = "The server reported an error";

/// Whether an official client would drop the response. A regular result is not read again.
pub fn is_irregular(response: &Response<'_>) -> bool {
    response.has_odd_envelope
        || match &response.reply {
            Reply::Result(result) => result == "null",
            Reply::Error(error) => is_placeholder(response.id) || repaired_error(error).is_some(),
        }
}

/// A legacy tool's reply, with the `content` that clients demand only in the modern era.
pub fn with_content(reply: Reply<'static>) -> Reply<'static> {
    let Reply::Result(json) = &reply else { return reply };
    let mut result = Object::parse(json).unwrap_or_default();
    let is_task = result.get("task").or(result.get("taskId")).is_some();
    if is_task || result.get("content").is_some() {
        return reply;
    }
    result.push("content", "[]");
    Reply::result(result.to_string())
}

/// The error of a message that does not say which request it answers.
pub fn error_without_id(message: &str) -> Option<String> {
    let message = Object::parse(message).ok()?;
    let has_no_id = match message.get("id") {
        Some(id) => is_placeholder(id),
        None => message.get("jsonrpc").is_some(),
    };
    let error = message.get("error").filter(|error| *error != "null")?;
    (has_no_id && message.get("method").is_none()).then(|| error.to_owned())
}

/// The gateway counts its requests from 1. Servers write null, 0 or a word where they have no id.
fn is_placeholder(id: &str) -> bool {
    !id.trim_matches('"').parse().is_ok_and(|number: f64| number >= 1.0)
}

pub(super) fn regular(mut message: Object<'_>, repairs: &mut Vec<LineRepair>) -> String {
    // Setting a repeated key would choose one reading. The parser refuses such a message instead.
    let keys = ["jsonrpc", "method", "params", "result", "error"];
    if keys.into_iter().any(|key| message.unambiguous(key).is_err()) {
        return message.to_string();
    }

    if message.string("jsonrpc").is_none_or(|version| version != "2.0") {
        message.set("jsonrpc", json!("2.0"));
        repairs.push(LineRepair::Version);
    }
    for key in ["method", "params", "error", "result"] {
        if message.get(key).is_some_and(|value| is_stray(&message, key, value)) {
            message.remove(key);
            repairs.push(LineRepair::EmptyMember);
        }
    }
    if message.get("result") == Some("null") {
        message.set("result", "{}");
        repairs.push(LineRepair::NullResult);
    }
    if let Some(error) = message.get("error").and_then(repaired_error) {
        message.set("error", error);
        repairs.push(LineRepair::Error);
    }
    message.to_string()
}

/// Many libraries write every member, with an empty value for those that do not apply.
fn is_stray(message: &Object<'_>, key: &str, value: &str) -> bool {
    match (key, value) {
        ("result", "null") => message.get("error").is_some() || message.get("method").is_some(),
        (_, "null") | ("method", "\"\"") => true,
        ("error", "false" | "0" | "\"\"") => message.get("result").is_some(),
        ("params", _) => elements(value).is_ok_and(|all| all.is_empty()),
        _ => false,
    }
}

/// `None` if the error needs no repair. A value that does not fit becomes the error's `data`, as
/// it was written, so that masking finds in it all that it would have found before.
fn repaired_error(json: &str) -> Option<String> {
    let Ok(mut error) = Object::parse(json) else {
        let mut error = Object::default();
        error.push("code", code::INTERNAL_ERROR);
        if json.starts_with('"') {
            error.push("message", json);
        } else {
            error.push("message", json!(NO_MESSAGE));
            error.push("data", json);
        }
        return Some(error.to_string());
    };

    let given_code = error.get("code").unwrap_or("null").to_owned();
    let number = string(&given_code).as_deref().unwrap_or(&given_code).parse::<f64>().ok();
    let number = number.filter(|number| number.fract() == 0.0 && number.abs() <= MAX_CODE);
    let has_code = number.is_some() && !given_code.starts_with('"');
    let given_message = error.get("message").unwrap_or("null").to_owned();
    let has_message = given_message.starts_with('"');
    if has_code && has_message {
        return None;
    }

    // Clients drop members that they do not know, so `data` gets all that the server has said.
    let says_more = error.members().any(|(key, _)| key != "code" && key != "message");
    let is_lossy = number.is_none() && given_code != "null"
        || !has_message && (given_message != "null" || says_more);
    if is_lossy {
        error.set_if_absent("data", json);
    }
    error.set("code", number.unwrap_or(code::INTERNAL_ERROR.into()));
    if !has_message {
        error.set("message", json!(NO_MESSAGE));
    }
    Some(error.to_string())
}
