//! A modern addon's question, as a legacy client needs it.

use serde_json::json;
use stockade_json::Object;

use crate::wire::unguessable;

/// 2025-11-25 requires an id of each URL elicitation, and 2026-07-28 has dropped it.
pub(crate) fn question_for_legacy(method: &str, params: &str) -> String {
    let mut question = Object::parse(params).unwrap_or_default();
    let lacks_id = method == "elicitation/create"
        && question.value("mode") == "url"
        && question.string("elicitationId").is_none();
    if lacks_id && let Some(id) = unguessable() {
        question.set("elicitationId", json!(id));
    }
    question.to_string()
}
