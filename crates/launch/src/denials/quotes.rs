//! Tells a failure that is reported as ordinary text from a good answer that quotes an error, such
//! as a log file's content or a search hit.

use std::path::Path;

use super::evidence::Evidence;
use super::surroundings::Surroundings;
use super::symptom::{has_word, opens_as_failure};

/// The words of tools that change nothing, and that hand back what they find.
const READERS: &[&str] =
    &["read", "get", "search", "find", "grep", "list", "view", "show", "cat", "tail", "fetch"];

/// Whether the answer is about this path, and does not just hand back a text that names it.
pub(super) fn is_about(surroundings: &Surroundings, evidence: &Evidence<'_>, path: &Path) -> bool {
    let Evidence { given, failure, logged, .. } = evidence;
    if given.invites_quoting && !is_whole_argument(evidence, path) || repeats_arguments(evidence) {
        return false;
    }
    let is_reader = has_word(failure.tool, READERS);
    if is_reader && surroundings.may_read(path) && !surroundings.is_own(path) {
        return false;
    }
    if given.leads_to(path) {
        return true;
    }
    let name = path.to_string_lossy();
    let is_logged = logged.iter().any(|line| line.text.contains(&*name));
    let is_configured = surroundings.is_own(path) || is_in_entry(surroundings, path);
    (is_logged || is_configured) && !may_quote(surroundings, evidence)
}

/// Whether the answer could be the content of something that the call asked for.
pub(super) fn may_quote(surroundings: &Surroundings, evidence: &Evidence<'_>) -> bool {
    let Evidence { given, failure, .. } = evidence;
    let is_readable_file = |path: &Path| path.is_file() && surroundings.may_read(path);
    !opens_as_failure(failure.answer)
        || given.invites_quoting
        || given.text.contains("://")
        || given.paths.iter().any(|given| is_readable_file(&given.mention.path))
}

/// Whether the path is an argument by itself, and not a word in a command line.
fn is_whole_argument(evidence: &Evidence<'_>, path: &Path) -> bool {
    let mut mentions = evidence.given.paths.iter().map(|given| &given.mention);
    mentions.any(|mention| mention.path == path && mention.range.start == 0)
}

fn repeats_arguments(evidence: &Evidence<'_>) -> bool {
    let mut arguments = evidence.failure.arguments.iter();
    arguments.any(|given| evidence.stated.iter().any(|line| given.value.contains(line.text)))
}

/// Whether the entry's arguments or variables name the path, or a folder above it.
fn is_in_entry(surroundings: &Surroundings, path: &Path) -> bool {
    let values = surroundings.command.iter().skip(1).chain(&surroundings.variables);
    let mut named = values.filter_map(|value| value.rsplit('=').next()).map(Path::new);
    named.any(|named| named.is_absolute() && named.parent().is_some() && path.starts_with(named))
}
