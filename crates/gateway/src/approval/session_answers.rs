//! Answers "for the session". Each is a file in the folder that the session's gateways share.

use std::path::PathBuf;

use serde_json::json;
use stockade_diagnostics::explain;
use stockade_store::file;
use stockade_types::sha256_hex;

use super::question::Question;
use super::reason::Reason;
use crate::session::Session;
use crate::shared::Shared;
use crate::table::Definition;

/// A file that is missing, or does not hold exactly what was written, allows nothing.
pub(crate) fn is_allowed_for_session(
    session: &Session,
    tool: &Definition,
    reason: &Reason,
) -> bool {
    let Some((path, content)) = answer_file(session, tool, reason) else { return false };
    file::read(&path, content.len() as u64).is_ok_and(|found| found == content.as_bytes())
}

/// Returns false, after a warning, if the answer could not be kept.
pub(super) fn keep(shared: &Shared, session: &Session, question: &Question) -> bool {
    for reason in &question.reasons {
        let written = answer_file(session, &question.tool, reason)
            .map(|(path, content)| file::write(&path, content.as_bytes()));
        let cause = match written {
            Some(Ok(())) => continue,
            Some(Err(error)) => explain(&error),
            None => "the session has no folder".to_owned(),
        };
        shared.warn(format!("the answer for the session counts for one call only: {cause}"));
        return false;
    }
    true
}

/// The file's path and its content.
fn answer_file(session: &Session, tool: &Definition, reason: &Reason) -> Option<(PathBuf, String)> {
    let answer = json!({ "addon": tool.id.owner(), "tool": tool.own_name, "why": reason.kind() });
    let content = answer.to_string();
    Some((session.folder()?.join(format!("allowed-{}.json", sha256_hex(&content))), content))
}
