//! The checks on what an addon asks of a client: its roots, its user's input, or its model's words.
//!
//! A question comes as a legacy addon's request, in a modern addon's result, or in an error's
//! `data.elicitations`. Whatever a check cannot read in exactly one way is not passed on.

use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_json::{Error, Object, could_be_read_as, string};
use stockade_mcp::revision::Era;
use stockade_mcp::{apps, task, translate};
use stockade_policy::server::ServerEntry;

use crate::approval::MARK;
use crate::failure::QuestionError;

/// A client's capabilities as this addon may know them. Left out are those that the addon may not
/// use, and those that the gateway cannot route.
pub(crate) fn usable_capabilities(entry: &ServerEntry, capabilities: &Value) -> Value {
    let mut usable = capabilities.as_object().cloned().unwrap_or_default();
    if !entry.allow_sampling {
        usable.shift_remove("sampling");
        let task_requests = usable.get_mut("tasks").and_then(|tasks| tasks.get_mut("requests"));
        if let Some(Value::Object(requests)) = task_requests {
            requests.shift_remove("sampling");
        }
    }
    if let Some(Value::Object(extensions)) = usable.get_mut("extensions") {
        extensions.retain(|name, _| name == apps::EXTENSION || name == task::EXTENSION);
    }
    usable.into()
}

/// Checks one question, and returns the parameters that the client is to get. `params` is masked.
pub(crate) fn check(
    entry: &ServerEntry,
    method: &str,
    params: Option<&str>,
) -> Result<String, QuestionError> {
    let mut params = match params {
        None | Some("null") => Object::default(),
        Some(json) => Object::parse(json)?,
    };
    match method {
        "roots/list" => {}
        "sampling/createMessage" if entry.allow_sampling => {}
        "sampling/createMessage" => return Err(QuestionError::SamplingNotGranted),
        "elicitation/create" => label(entry, &mut params)?,
        _ => return Err(QuestionError::UnknownMethod),
    }
    Ok(params.to_string())
}

/// Puts the addon's name before its message, since the user would otherwise see only Stockade's.
fn label(entry: &ServerEntry, elicitation: &mut Object<'_>) -> Result<(), Error> {
    let message = elicitation.unambiguous("message")?.and_then(string).unwrap_or_default();
    let own_label = format!("[addon {}]", entry.served_name());
    // An escape sequence could erase the label, and Stockade's own mark could stand in for it.
    let message = replace_mark(&text::lines(&message), &own_label);
    elicitation.set("message", json!(format!("{own_label} {message}")));
    Ok(())
}

/// Replaces the mark of Stockade's own question, in any case.
fn replace_mark(message: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for (at, _) in message.to_ascii_lowercase().match_indices(MARK) {
        replaced += &message[copied..at];
        replaced += replacement;
        copied = at + MARK.len();
    }
    replaced + &message[copied..]
}

/// Checks a masked result that may ask for input, and returns the result that the client is to get.
pub(super) fn check_result<'a>(
    entry: &ServerEntry,
    era: Era,
    result: &'a str,
) -> Result<Object<'a>, QuestionError> {
    let mut result = Object::parse(result)?;
    if era == Era::Legacy {
        // A legacy addon asks by requests. It cannot take the answers to these questions.
        result.retain(|key| {
            !could_be_read_as(key, "resultType") && !could_be_read_as(key, "inputRequests")
        });
        return Ok(result);
    }

    result.unambiguous("resultType")?;
    let checked = match result.unambiguous("inputRequests")? {
        None | Some("null") => return Ok(result),
        Some(questions) => check_all(entry, questions)?,
    };
    result.set("inputRequests", checked);
    Ok(result)
}

/// Checks the masked `inputRequests` of a modern result or task.
pub(crate) fn check_all(
    entry: &ServerEntry,
    questions: &str,
) -> Result<Object<'static>, QuestionError> {
    // Each question is written afresh, so that the client gets only what was checked.
    let mut checked = Object::default();
    for (key, question) in Object::parse(questions)?.members() {
        let question = Object::parse(question)?;
        let method = question.unambiguous("method")?.and_then(string).unwrap_or_default();
        let params = check(entry, &method, question.unambiguous("params")?)?;
        checked.push(key, translate::question(&method, params));
    }
    Ok(checked)
}

/// Labels the elicitations in a masked error. `None` if the error has none.
///
/// The error's code is not looked at, since parsers differ on what counts as the number -32042.
pub(super) fn check_error(
    entry: &ServerEntry,
    error: &str,
) -> Result<Option<String>, QuestionError> {
    if !error.starts_with('{') {
        return Ok(None);
    }
    let mut error = Object::parse(error)?;
    if !error.members().any(|(key, value)| may_hold_elicitations(key, value)) {
        return Ok(None);
    }

    let mut data = Object::parse(error.unambiguous("data")?.unwrap_or_default())?;
    let mut labelled = Vec::new();
    for elicitation in stockade_json::elements(data.unambiguous("elicitations")?.unwrap_or("[]"))? {
        labelled.push(check(entry, "elicitation/create", Some(elicitation))?);
    }
    data.set("elicitations", format_args!("[{}]", labelled.join(",")));
    let data = data.to_string();
    error.set("data", data);
    Ok(Some(error.to_string()))
}

/// Whether some parser could find `data.elicitations` in this member of an error.
fn may_hold_elicitations(key: &str, value: &str) -> bool {
    if !could_be_read_as(key, "data") {
        return false;
    }
    let data = Object::parse(value).unwrap_or_default();
    data.members().any(|(key, value)| could_be_read_as(key, "elicitations") && value != "null")
}
