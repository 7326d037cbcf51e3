//! Adds to a failure what the addon was denied.

use serde_json::{Value, json};
use stockade_json::{Object, elements};
use stockade_permissions::denial;
use tokio::time::Instant;

use super::Addon;

impl Addon {
    fn note(&self, since: Instant) -> Option<String> {
        let denials = self.denials.borrow().take(since.into_std());
        let note = denial::note(self.name(), self.shared.keeps_records, &denials)?;
        let whats: Vec<_> = denials.iter().rev().take(10).map(|denial| &denial.what).collect();
        self.shared.record("denied", &json!({ "addon": self.name(), "denials": whats }));
        Some(note)
    }

    /// For a failure that the gateway words.
    pub(super) fn explained(&self, why: String, since: Instant) -> String {
        self.note(since).into_iter().fold(why, |why, note| format!("{why}\n{note}"))
    }

    /// For the addon's own error, or its result that is marked as one.
    pub(super) fn with_note(&self, body: &str, is_result: bool, since: Instant) -> Option<String> {
        let note = self.note(since)?;
        Some(Object::edited(body, |object| {
            if is_result {
                let own =
                    object.get("content").and_then(|json| elements(json).ok()).unwrap_or_default();
                let note = json!({ "type": "text", "text": note }).to_string();
                let all = [&own[..], &[&note]].concat().join(",");
                object.set("content", format_args!("[{all}]"));
            } else {
                let own = object.string("message").unwrap_or_default();
                object.set("message", Value::from(format!("{own}\n{note}")));
            }
        }))
    }
}
