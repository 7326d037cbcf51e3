//! Adds to an addon's failure what the sandbox had denied the addon.

use serde_json::{Value, json};
use stockade_json::{Object, elements};
use stockade_launch::Denials;
use stockade_mcp::reply::Reply;
use stockade_permissions::denial::{self, AddonState};
use stockade_types::AddonName;
use tokio::time::Instant;

use crate::records::Event;
use crate::shared::Shared;

const MAX_RECORDED_DENIALS: usize = 10;

/// Words a note about the denials from `since` on, and records them. `None` if there were none.
pub(crate) fn note(
    shared: &Shared,
    addon: &AddonName,
    denials: &Denials,
    since: Instant,
) -> Option<String> {
    let denials = denials.take(since.into_std());
    let state = if shared.is_trial() { AddonState::NotInstalled } else { AddonState::Installed };
    let note = denial::note(addon, state, &denials)?;
    let newest = denials.iter().rev().take(MAX_RECORDED_DENIALS);
    let denials = newest.map(|denial| denial.what.as_str()).collect();
    shared.records.event(&Event::Denied { addon, denials });
    Some(note)
}

/// Adds a note to an addon's error, or to its result that reports a failure.
pub(super) fn append(reply: &Reply<'_>, note: &str) -> Reply<'static> {
    let mut object = Object::parse(reply.json()).unwrap_or_default();
    match reply {
        Reply::Result(_) => {
            let note = json!({ "type": "text", "text": note }).to_string();
            let mut blocks = elements(object.get("content").unwrap_or("[]")).unwrap_or_default();
            blocks.push(&note);
            let content = format!("[{}]", blocks.join(","));
            object.set("content", content);
            Reply::result(object.to_string())
        }
        Reply::Error(_) => {
            let message = object.string("message").unwrap_or_default();
            object.set("message", Value::from(format!("{message}\n{note}")));
            Reply::Error(object.to_string().into())
        }
    }
}
