//! The risks in a launch's grants that only the real paths show.

use std::path::{Path, PathBuf};

use stockade_manifest::risk::{self, Finding};
use stockade_sandbox::{Access, PathRule};

use crate::file_access::FileAccess;
use crate::guarded::GuardedPaths;
use crate::plan::Plan;
use crate::program::Program;
use crate::{runs_later, sockets};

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
    named.extend_from_slice(&files.sockets);
    named.extend(code_outside_store(plan, guarded_paths));
    let mut findings = Vec::new();
    for path in named.iter().filter(|path| guarded_paths.is_guarded(path)) {
        findings.push(risk::guarded_path(&user.abbreviate(path)));
    }
    for rule in granted.iter().filter(|rule| rule.access == Access::Write) {
        if rule.path == Path::new("/") {
            findings.push(risk::whole_disk_write());
        } else {
            findings.extend(runs_later::finding(user, rule, &files.protected, program));
        }
    }
    for socket in files.sockets.iter().filter(|socket| sockets::is_dangerous(user, socket)) {
        findings.push(risk::account_socket(&user.abbreviate(socket)));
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
