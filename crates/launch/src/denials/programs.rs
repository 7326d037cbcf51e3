//! Explains a program that could not be started: its folder is not on the addon's PATH, or `exec`
//! does not list it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use stockade_sandbox::{Access, PathAction, PathDenial};
use stockade_store::file;

use super::finding::{Finding, Subject, printable, shown};
use super::paths;
use super::scope::exact_grant;
use super::surroundings::Surroundings;

const MAX_NAMES: usize = 8;

/// A program's name comes just before one of these, or just after one of the next.
const AFTER_NAME: &[&str] = &[
    "command not found",
    "not found",
    "is not installed",
    "not installed",
    "executable",
    "binary",
    "no such file",
    "permission denied",
    "enoent",
    "eacces",
];
const BEFORE_NAME: &[&str] = &[
    "not found:",
    "no such file or directory:",
    "permission denied:",
    "cannot run program",
    "could not find",
    "cannot find",
    "unable to find",
];

/// The words of a line that stand where an error names a program.
pub(super) fn names_in(line: &str) -> Vec<&str> {
    // Changing the case of ASCII letters moves no byte, so positions hold for both.
    let lower = line.to_ascii_lowercase();
    let mut words = Vec::new();
    for at in AFTER_NAME.iter().filter_map(|phrase| lower.find(phrase)) {
        words.extend(line[..at].split_whitespace().next_back());
    }
    for phrase in BEFORE_NAME {
        if let Some(at) = lower.find(phrase) {
            words.extend(line[at + phrase.len()..].split_whitespace().next());
        }
    }
    let is_punctuation = |character: char| !character.is_alphanumeric() && character != '/';
    words.into_iter().map(|word| word.trim_matches(is_punctuation)).collect()
}

pub(super) fn explain<'a>(
    surroundings: &Surroundings,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<Finding> {
    let mut names = names.into_iter().filter(|name| !name.is_empty()).take(MAX_NAMES);
    names.find_map(|name| match find_in(&surroundings.search_path, name) {
        Some(program) => unlisted(surroundings, &program),
        None if name.contains('/') => None,
        None => dropped(surroundings, name),
    })
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// An absolute `name` is found as it is.
fn find_in(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

fn unlisted(surroundings: &Surroundings, program: &Path) -> Option<Finding> {
    let listed = surroundings.confinement.programs.as_ref()?;
    let path = file::resolve(program);
    if !surroundings.may_read(&path) || listed.iter().any(|listed| path == *listed) {
        return None;
    }
    paths::denied(surroundings, &PathDenial { action: PathAction::Execute, path })
}

fn dropped(surroundings: &Surroundings, name: &str) -> Option<Finding> {
    let program = find_in(&surroundings.dropped_from_path, name)?;
    let folder = program.parent()?;
    let real = file::resolve(folder);
    let mut what = format!(
        "did not find `{}`, since {} is left out of its PATH: it may not read that folder",
        printable(name),
        shown(folder)
    );
    if surroundings.guarded_paths.is_left_out(&real) {
        what += ", which is guarded, so that only a grant that names it opens it";
    }
    let grants = exact_grant(surroundings, &real, Access::Read);
    Some(Finding::proposing(Subject::Path(program), what, grants))
}
