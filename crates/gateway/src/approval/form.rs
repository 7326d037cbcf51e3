//! The question as an elicitation, and what a client's answer to it means.

use serde_json::json;
use stockade_json::{Object, check_unique_keys};

use super::question::Question;
use super::reason::Reason;
use super::verdict::Verdict;
use crate::client::Profile;

const FIELD: &str = "allow";

/// Whether the client shows forms. One that names neither mode does.
pub(crate) fn can_ask(client: &Profile) -> bool {
    let Some(modes) = client.capabilities["elicitation"].as_object() else { return false };
    modes.get("form").is_some_and(|form| form.is_object()) || !modes.contains_key("url")
}

/// The parameters of `elicitation/create`. The one field has a default, so accepting is enough.
pub(crate) fn elicitation(question: &Question) -> String {
    // A client that clips the message still shows the start of this line.
    let description = match question.gravest_reason() {
        Some(Reason::Flow { .. }) => "It may leak data. `stockade requests` shows it all",
        _ => "Asked for tools.ask. `stockade requests` shows it all",
    };
    let field = json!({
        "type": "string",
        "title": "Allow",
        "description": description,
        "enum": ["once", "session"],
        "enumNames": ["This call only", "This tool, for the rest of the session"],
        "default": "once",
    });
    let schema = json!({ "type": "object", "properties": { FIELD: field } });
    json!({ "message": question.for_client(), "requestedSchema": schema }).to_string()
}

/// `answer` is the raw result of the elicitation. Only a clear yes allows anything.
pub(crate) fn read_answer(answer: &str) -> Verdict {
    let (Ok(answer), Ok(())) = (Object::parse(answer), check_unique_keys(answer)) else {
        return Verdict::Unreadable;
    };
    match answer.string("action").as_deref() {
        Some("accept") => read_content(answer.get("content")),
        Some("decline") => Verdict::Denied,
        Some("cancel") => Verdict::Dismissed,
        _ => Verdict::Unreadable,
    }
}

fn read_content(content: Option<&str>) -> Verdict {
    let Some(content) = content.filter(|content| *content != "null") else { return Verdict::Once };
    let Ok(content) = Object::parse(content) else { return Verdict::Unreadable };
    if content.members().any(|(key, _)| key != FIELD) {
        return Verdict::Unreadable;
    }
    match (content.get(FIELD), content.string(FIELD).as_deref()) {
        (None | Some("null"), _) | (_, Some("once")) => Verdict::Once,
        (_, Some("session")) => Verdict::Session,
        _ => Verdict::Unreadable,
    }
}
