//! The rules for reading, writing and executing files.
//!
//! Seatbelt matches a file's present path, where Landlock holds on to the file. So whatever would
//! give a closed file an open path, or an open path another meaning, has to be denied as well.

use std::collections::BTreeSet;
use std::path::Path;

use super::rules::Rules;
use super::system::System;
use crate::{Access, Confinement, Exclusion, PathRule};

/// What it takes to add, move, replace or delete an entry of a folder.
const CHANGE_ENTRY: &str = "file-write-create file-write-unlink";

pub(super) fn add(rules: &mut Rules, confinement: &Confinement, system: &System) {
    let mut path_rules: Vec<_> =
        system.readable().iter().map(|path| confinement.system_rule(path)).collect();
    path_rules.extend_from_slice(&confinement.paths);

    let reading = match confinement.programs {
        Some(_) => "file-read* file-map-executable",
        None => "file-read* file-map-executable process-exec",
    };
    for rule in &path_rules {
        let filter = covered_by(rules, rule);
        rules.allow(reading, &filter);
        if rule.access == Access::Write {
            rules.allow("file-write*", &filter);
        }
    }
    allow_programs(rules, confinement, system, &path_rules);

    keep_grants_in_place(rules, confinement);
    keep_protected_paths(rules, confinement);
    if path_rules.iter().any(PathRule::is_split) {
        // One call clones a whole folder, with what is excluded from it.
        rules.deny("file-clone", "(vnode-type DIRECTORY)");
    }
}

/// On macOS `getcwd` opens the folder, and Node and Python fail if it cannot. So the names in that
/// one folder can be listed without a grant.
pub(super) fn allow_getcwd(rules: &mut Rules, confinement: &Confinement, cwd: &Path) {
    if !confinement.system_exclusions.iter().any(|exclusion| exclusion.covers(cwd)) {
        let folder = rules.literal(cwd);
        rules.allow("file-read-data", &format!("(require-all {folder} (vnode-type DIRECTORY))"));
    }
}

/// Returns a filter for all that is at or below the rule's path, and is not excluded.
fn covered_by(rules: &mut Rules, rule: &PathRule) -> String {
    let subpath = rules.subpath(&rule.path);
    let mut exceptions = String::new();
    for exclusion in &rule.exclusions {
        if !exclusion.is_within(&rule.path) && !exclusion.covers(&rule.path) {
            continue;
        }
        let excluded = match exclusion {
            Exclusion::Tree(path) => rules.subpath(path),
            Exclusion::HiddenIn(folder) => rules.hidden_in(folder),
            // This kind is only for `/proc`, which macOS does not have.
            Exclusion::NumberedIn(_) => continue,
        };
        exceptions += &format!(" (require-not {excluded})");
    }
    if exceptions.is_empty() { subpath } else { format!("(require-all {subpath}{exceptions})") }
}

fn allow_programs(
    rules: &mut Rules,
    confinement: &Confinement,
    system: &System,
    path_rules: &[PathRule],
) {
    let mut programs = BTreeSet::new();
    for program in confinement.programs.iter().flatten() {
        programs.extend(system.executed_for(Path::new(program)));
    }
    // Seatbelt would execute a file that cannot be read.
    programs.retain(|program| path_rules.iter().any(|rule| rule.covers(program)));
    for program in programs {
        let program = rules.literal(&program);
        rules.allow("process-exec", &program);
    }
}

/// Keeps a write grant from being replaced, and a split folder from gaining or losing entries. A
/// link in such a place would redirect a later launch's grant, and a folder that is moved from
/// there could take excluded paths along.
fn keep_grants_in_place(rules: &mut Rules, confinement: &Confinement) {
    let is_writable =
        |folder: &Path| confinement.write_rules().any(|rule| rule.permits(folder, Access::Write));
    let mut split_folders = BTreeSet::new();
    for rule in confinement.write_rules() {
        if !rule.path.parent().is_some_and(is_writable) {
            let top = rules.literal(&rule.path);
            rules.deny(CHANGE_ENTRY, &top);
        }
        let above_exclusions = rule.exclusions.iter().flat_map(|left| left.path().ancestors());
        split_folders.extend(above_exclusions.filter(|folder| rule.splits(folder)));
    }
    for folder in split_folders.into_iter().filter(|folder| !is_writable(folder)) {
        let itself = rules.literal(folder);
        rules.deny("file-write*", &itself);
        let entries = rules.entries_of(folder);
        rules.deny(CHANGE_ENTRY, &entries);
    }
}

fn keep_protected_paths(rules: &mut Rules, confinement: &Confinement) {
    let mut folders_above = BTreeSet::new();
    for path in confinement.protected.iter().map(Path::new) {
        let protected = rules.subpath(path);
        rules.deny("file-write* file-link", &protected);
        folders_above.extend(path.ancestors().skip(1));
    }
    folders_above.retain(|folder| confinement.write_rules().any(|rule| rule.covers(folder)));
    for folder in folders_above {
        let folder = rules.literal(folder);
        rules.deny(CHANGE_ENTRY, &folder);
    }
}
