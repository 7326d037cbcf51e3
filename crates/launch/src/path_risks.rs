//! The risks in a launch's grants that only the real paths show.

use std::path::{Path, PathBuf};

use stockade_manifest::risk::{self, Code, Finding};
use stockade_sandbox::{Access, PathRule};

use crate::UserContext;
use crate::file_access::FileAccess;
use crate::guarded::GuardedPaths;
use crate::plan::Plan;
use crate::program::Program;

/// The files and folders, in a project or a home folder, that name commands for an editor or an
/// agent to run.
const CLIENT_CONFIGS: &[&str] = &[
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
/// The folders in `~/.config` that do the same.
const CLIENT_FOLDERS: &[&str] = &["Claude", "Code", "zed", "devin", "opencode"];

/// A file or folder whose content some unconfined program executes.
struct ExecutedLater {
    description: &'static str,
    path: PathBuf,
}

pub(crate) fn findings(
    plan: &Plan<'_>,
    guarded_paths: &GuardedPaths,
    files: &FileAccess<'_>,
    program: Option<&Program>,
) -> Vec<Finding> {
    let user = plan.user;
    // The folder that the launch works in is Stockade's choice, and no grant of the user's.
    let is_users_grant = |rule: &&PathRule| Some(&rule.path) != plan.works_in.as_ref();
    let granted: Vec<_> = files.granted.iter().filter(is_users_grant).collect();

    let mut named: Vec<_> = granted.iter().map(|rule| rule.path.clone()).collect();
    named.extend_from_slice(&files.absent);
    named.extend(code_outside_store(plan, guarded_paths));
    let mut findings = Vec::new();
    for path in named.iter().filter(|path| guarded_paths.is_guarded(path)) {
        findings.push(risk::guarded_path(&user.abbreviate(path)));
    }
    for rule in granted.iter().filter(|rule| rule.access == Access::Write) {
        if let Some(finding) = write_finding(user, rule, program) {
            findings.push(finding);
        }
    }
    risk::sort(&mut findings);
    findings
}

/// The folders that the entry lists under `code`, other than those that Stockade installed.
fn code_outside_store(plan: &Plan<'_>, guarded_paths: &GuardedPaths) -> Vec<PathBuf> {
    let Some(server) = plan.server() else { return Vec::new() };
    let folders = server.code.iter().map(|stored| plan.user.expand_path(stored, Path::new("/")));
    folders.filter(|folder| !guarded_paths.is_never_granted(folder)).collect()
}

fn write_finding(
    user: &UserContext,
    rule: &PathRule,
    program: Option<&Program>,
) -> Option<Finding> {
    if rule.path == Path::new("/") {
        return Some(risk::whole_disk_write());
    }
    let overlaps_rule = |path: &Path| rule.covers(path) || rule.path.starts_with(path);
    let ExecutedLater { description, path } = executed_later(user, &rule.path, program)
        .into_iter()
        .find(|candidate| candidate.path.exists() && overlaps_rule(&candidate.path))?;
    let path = user.abbreviate(&path);
    let message = format!("what it writes to {description} ({path}) may later run unconfined");
    Some(Code::WritesRunLater.because(message))
}

/// Lists the places where a grant to write `granted` would be a way out of the sandbox. They need
/// not exist, nor be within the grant.
fn executed_later(
    user: &UserContext,
    granted: &Path,
    program: Option<&Program>,
) -> Vec<ExecutedLater> {
    let mut places = Vec::new();
    let mut add = |description, path| places.push(ExecutedLater { description, path });
    add("a repository's hooks and settings", above_or_inside(granted, ".git"));
    for name in CLIENT_CONFIGS {
        add("a client's config", above_or_inside(granted, name));
    }
    for name in CLIENT_FOLDERS {
        add("a client's config", user.home.join(".config").join(name));
    }
    for folder in user.search_path() {
        add("a PATH folder", folder);
    }
    if let Some(interpreter) = program.and_then(|program| program.interpreter.clone()) {
        add("an interpreter", interpreter);
    }
    if let Ok(stockade) = std::env::current_exe() {
        add("Stockade itself", stockade);
    }
    places
}

/// The folder of this name that `path` is in or, if there is none, the entry of this name in
/// `path`.
fn above_or_inside(path: &Path, name: &str) -> PathBuf {
    match path.ancestors().find(|folder| folder.ends_with(name)) {
        Some(above) => above.to_owned(),
        None => path.join(name),
    }
}
