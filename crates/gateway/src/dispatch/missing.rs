//! Tells the model of the addons that the project's lock lists, and that are not installed.

use serde_json::json;

use crate::catalog::Catalog;
use crate::client::Caller;
use crate::failure::Reason;

/// A repository chooses the names in its lock, so the model gets only a few.
const MAX_NAMES: usize = 8;
/// These give up a server whose list of tools fails, and tell their model nothing of it.
const DROP_FAILING_SERVERS: [&str; 2] = ["codex-mcp-client", "opencode"];

/// `None` if no addon is missing.
pub(super) fn notice(catalog: &Catalog) -> Option<String> {
    let mut names = Vec::new();
    let mut folder = None;
    for withheld in &catalog.withheld {
        if let Reason::NotApplied { project } = &withheld.reason {
            names.push(format!("`{}`", withheld.name));
            folder = Some(project);
        }
    }
    let folder = folder?;
    if names.len() > MAX_NAMES {
        let others = names.split_off(MAX_NAMES).len();
        names.push(format!("and {others} more"));
    }
    Some(format!(
        "Stockade: these addons are in this project's stockade.lock, and are not installed for it \
         yet: {}. Tell the user to run `stockade addon apply` in {folder}, in a terminal of their \
         own: it asks for their consent. If no tools appear after that, they have to restart \
         this client.",
        names.join(", ")
    ))
}

/// A list of one tool that only carries the notice, for a client that could not be told otherwise.
/// A call of that tool is refused like any other, with the command to run.
pub(super) fn list_with_notice(catalog: &Catalog, caller: &Caller) -> Option<String> {
    if !DROP_FAILING_SERVERS.contains(&caller.profile().name.as_deref()?) {
        return None;
    }
    let tool = json!({
        "name": "not_installed_yet",
        "description": notice(catalog)?,
        "inputSchema": { "type": "object", "properties": {} },
        "annotations": { "readOnlyHint": true },
    });
    Some(json!({ "tools": [tool] }).to_string())
}
