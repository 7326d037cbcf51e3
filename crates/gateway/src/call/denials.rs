//! Adds to an addon's failure what the sandbox had denied the addon.

use serde_json::{Value, json};
use stockade_json::{Object, elements};
use stockade_launch::{Argument, Denials, Failure, FailureKind};
use stockade_mcp::reply::Reply;
use stockade_permissions::denial::{self, AddonState};
use stockade_policy::server::ServerEntry;
use stockade_store::audit::Identity;
use tokio::time::Instant;

use super::asked::{Asked, strings_with_keys};
use crate::denied;
use crate::shared::Shared;

const MAX_RECORDED_DENIALS: usize = 10;
/// How much of each end of a long error is read.
const MAX_READ_BYTES: usize = 16 * 1024;

/// A call or a start that has failed, or whose answer reads as if it had.
pub(crate) struct Failed<'a> {
    pub(crate) identity: Identity,
    pub(crate) kind: FailureKind,
    pub(crate) since: Instant,
    pub(crate) asked: &'a Asked,
    pub(crate) answer: &'a str,
    pub(crate) log: &'a [String],
}

/// Words a note about the sandbox's part in a failure, and records the denials behind it.
pub(crate) fn note(
    shared: &Shared,
    entry: &ServerEntry,
    denials: &Denials,
    failed: &Failed<'_>,
) -> Option<String> {
    let explanation = denials.explain(&Failure {
        kind: failed.kind,
        since: failed.since.into_std(),
        tool: &failed.asked.tool(),
        arguments: &failed.asked.arguments(),
        answer: failed.answer,
        log: failed.log,
    })?;
    let addon = &entry.name;
    let mut newest: Vec<_> =
        explanation.denials().iter().rev().take(MAX_RECORDED_DENIALS).collect();
    newest.retain(|denial| denials.mark_unless_recorded(denial, failed.since.into_std()));
    denied::record(shared, entry, &failed.identity, &newest);
    if !shared.is_trial() {
        return denial::note(addon, AddonState::Installed, &explanation);
    }
    let note = denial::note(addon, AddonState::NotInstalled, &explanation);
    shared.trial.borrow_mut().explanation = Some(explanation);
    note
}

/// The words of an answer, without the JSON around them.
pub(super) fn text_of(reply: &Reply<'_>) -> String {
    let mut texts: Vec<String> = Vec::new();
    for Argument { key, value } in strings_with_keys(reply.json()) {
        // A result often has the same text twice, once as structured content.
        let is_repeated = texts.last() == Some(&value);
        if !matches!(key.as_str(), "type" | "resultType" | "mimeType") && !is_repeated {
            texts.push(value);
        }
    }
    let mut text = texts.join("\n");
    if text.len() > 2 * MAX_READ_BYTES {
        let start = text.floor_char_boundary(MAX_READ_BYTES);
        let end = text.ceil_char_boundary(text.len() - MAX_READ_BYTES);
        text.replace_range(start..end, "\n");
    }
    text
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
