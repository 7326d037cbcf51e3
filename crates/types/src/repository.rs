//! How an allowlist or a revocation names a git repository.

use crate::git_package::{GitPackage, is_commit};
use crate::location::{Location, Purpose};

const GITHUB: &str = "https://github.com/";
const FOLDER: &str = "subdirectory=";
/// Git shows at least this many of a commit's digits.
const MIN_COMMIT_DIGITS: usize = 7;

/// The one name that every spelling of a repository and a folder in it has.
pub(crate) fn name_of(package: &GitPackage) -> String {
    let location = Location::of_repository(package);
    let address = location.map_or_else(|| package.url.clone(), |location| location.to_string());
    let name = match address.strip_prefix(GITHUB) {
        Some(path) => format!("github:{path}"),
        None => format!("git+{address}"),
    };
    match &package.subdirectory {
        Some(folder) => format!("{name}#{FOLDER}{folder}"),
        None => name,
    }
}

/// Writes a name from [`name_of`] with a branch, a tag or a commit.
pub(crate) fn with_reference(name: &str, reference: &str) -> String {
    let is_short_form = name.starts_with("github:");
    match (name.split_once('#'), is_short_form) {
        (None, true) => format!("{name}#{reference}"),
        (None, false) => format!("{name}@{reference}"),
        (Some((repository, folder)), true) => format!("{repository}#{reference}&{folder}"),
        (Some((repository, folder)), false) => format!("{repository}@{reference}#{folder}"),
    }
}

/// Compares two names from [`name_of`]. One without a folder covers every folder.
pub(crate) fn covers(own: &str, other: &str, purpose: Purpose) -> bool {
    let (Some(Ok(own)), Some(Ok(other))) =
        (GitPackage::parse_source(own), GitPackage::parse_source(other))
    else {
        return false;
    };
    let covers_folder = own.subdirectory.is_none() || own.subdirectory == other.subdirectory;
    match (Location::of_repository(&own), Location::of_repository(&other)) {
        (Some(own), Some(other)) => covers_folder && own.covers(&other, purpose),
        _ => false,
    }
}

/// The start of a commit's id is enough to stop that commit, but can be forged, and so admits none.
pub(crate) fn covers_reference(own: &str, other: &str, purpose: Purpose) -> bool {
    if !is_commit(other) {
        return own == other;
    }
    let start = other.get(..own.len()).filter(|start| start.len() >= MIN_COMMIT_DIGITS);
    (is_commit(own) || purpose != Purpose::Admit)
        && start.is_some_and(|start| start.eq_ignore_ascii_case(own))
}
