//! The paths in `protect`, which stay read-only inside the write grants.

use std::path::Path;

use stockade_document::Problem;
use stockade_types::template::{self, DATA, WORKSPACE};

use crate::list::check_list;

pub const GIT: &str = ".git";

/// The files and folders, in a project or a home folder, that name commands for an editor or an
/// agent to run.
pub const CLIENT_FILES: &[&str] = &[
    ".mcp.json",
    ".claude",
    ".claude.json",
    ".cursor",
    ".vscode",
    ".zed",
    ".codex",
    ".gemini",
    ".devin",
    ".codeium",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

/// Whether a stored path applies inside each write grant, rather than naming one place.
pub fn is_relative(stored: &str) -> bool {
    let root = stored.split('/').next().unwrap_or_default();
    !stored.starts_with('/') && root != "~" && root != WORKSPACE
}

pub fn check_paths(paths: &[String]) -> Result<(), Problem> {
    check_list(paths)?;
    for path in paths {
        check_path(path)?;
    }
    Ok(())
}

pub fn check_path(stored: &str) -> Result<(), Problem> {
    let refuse = |reason: &str, hint: &str| {
        Err(Problem::new(format!("`{stored}` {reason}")).with_hint(hint.to_owned()))
    };
    template::check_stored(stored)?;
    if stored.starts_with(DATA) {
        return refuse("is in the addon's own folder", "name a path inside a write grant");
    }
    if stored.split('/').any(|part| part == "..") {
        return refuse("has a `..` in it, which hides where it leads", "name the path directly");
    }
    if stored.contains('*') {
        return refuse(
            "is a pattern, and would protect nothing",
            "list each file, or their folder",
        );
    }
    if !is_relative(stored) {
        return Ok(());
    }
    if Path::new(stored).file_name().is_none() {
        return refuse("names nothing inside a write grant", "give a name, such as \".git\"");
    }
    if stored.starts_with('~') || template::uses_workspace(stored) {
        let hint = "start it with /, ~/ or {workspace}/, or give a name such as \".git\"";
        return refuse("does not say where it starts", hint);
    }
    Ok(())
}
