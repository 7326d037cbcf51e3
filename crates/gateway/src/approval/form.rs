//! The question as an elicitation, and what a client's answer to it means.

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::{Object, check_unique_keys};

use super::MARK;
use super::inert::{self, Shown};
use super::question::Question;
use super::verdict::Verdict;
use crate::client::Profile;

const FIELD: &str = "allow";
/// A client that shows the whole message need not show long arguments twice.
const MAX_REPEATED_CHARS: usize = 120;

/// Whether the client shows forms. One that names neither mode does.
pub(crate) fn can_ask(client: &Profile) -> bool {
    let Some(modes) = client.capabilities["elicitation"].as_object() else { return false };
    modes.get("form").is_some_and(|form| form.is_object()) || !modes.contains_key("url")
}

/// The parameters of `elicitation/create`. The one field has a default, so accepting is enough.
pub(crate) fn elicitation(question: &Question) -> String {
    let Wording { message, description, once } = Wording::of(question);
    let field = json!({
        "type": "string",
        "title": "Allow",
        "description": description,
        "enum": ["once", "session"],
        "enumNames": [once, "This tool, for the rest of the session"],
        "default": "once",
    });
    let schema = json!({ "type": "object", "properties": { FIELD: field } });
    json!({ "message": message, "requestedSchema": schema }).to_string()
}

/// The message says everything. Claude Code clips it after three rows, but shows the start of the
/// field's description and of its chosen option. So those repeat what the message says last.
struct Wording {
    /// One line, since Claude Code does not wrap a message that has line ends.
    message: String,
    description: String,
    /// The label of the option that allows one call.
    once: String,
}

impl Wording {
    fn of(question: &Question) -> Self {
        let (subject, why) = (question.subject(), question.why());
        let Shown { text: arguments, cut_chars, .. } = inert::shortened(&question.arguments);
        let request = if cut_chars == 0 {
            format!("Allow {subject} with `{arguments}`?")
        } else {
            format!("Allow {subject} ({cut_chars} characters not shown) with `{arguments}`?")
        };
        let hint =
            if cut_chars == 0 { "" } else { " `stockade requests` shows the arguments in full." };

        // Whoever wrote the page may have chosen the arguments, so they must not push the story out.
        if question.meets_flow_rule() {
            let tool = &question.tool;
            let (owner, name) = (inert::prose(tool.served_owner()), inert::name(&tool.own_name));
            return Self {
                message: format!("{MARK} {why} {request}{hint}"),
                description: format!("`{}`", text::shorten(&arguments, MAX_REPEATED_CHARS)),
                once: format!("This call to {owner} ({name})"),
            };
        }
        Self {
            message: format!("{MARK} {request} Why: {why}{hint}"),
            description: why,
            once: "This call only".to_owned(),
        }
    }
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
