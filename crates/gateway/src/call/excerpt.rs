//! The short, masked form of a call's arguments that `audit.arguments` adds to its record.

use stockade_diagnostics::text;
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_redact::Redactor;

/// Each value is cut by itself, so that a file's content does not crowd out its path.
const MAX_VALUE_CHARS: usize = 120;
const MAX_CHARS: usize = 300;

/// Masking comes before the cut, which could leave a secret in a form that no rule knows.
pub(super) fn of(request: &Request<'_>, redactors: &[&Redactor]) -> Box<str> {
    let mut masked = match request.params.uri {
        Some(uri) if request.method == "resources/read" => format!(r#"{{"uri":{uri}}}"#),
        _ => request.arguments().to_owned(),
    };
    for redactor in redactors {
        masked = redactor.json(&masked).into_owned();
    }
    text::shorten(&with_short_values(&masked), MAX_CHARS).into()
}

fn with_short_values(json: &str) -> String {
    let Ok(object) = Object::parse(json) else { return json.to_owned() };
    let mut short = Object::default();
    for (key, value) in object.members().take(MAX_CHARS) {
        short.push(key, text::shorten(value, MAX_VALUE_CHARS));
    }
    short.to_string()
}
