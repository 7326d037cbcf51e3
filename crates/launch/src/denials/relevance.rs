//! Whether a denial that the keeper or the relay reported is what a failure is about.

use std::path::Path;

use super::evidence::{Evidence, Line};
use super::failure::FailureKind;
use super::finding::Subject;
use super::harmless::{is_incidental_host, is_this_machine};
use super::symptom::{Symptom, opens_as_failure};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    None,
    /// It happened during the failed call, and would cause the symptom that the failure shows.
    Likely,
    /// The failure or its arguments name it.
    Named,
}

/// `is_recent` says whether the denial happened during the failed call or start.
pub(super) fn tie(subject: &Subject, is_recent: bool, evidence: &Evidence<'_>) -> Tie {
    if evidence.has_own_reason() {
        return Tie::None;
    }
    let says_failure = !evidence.is_unflagged() || opens_as_failure(evidence.failure.answer);
    if !is_recent {
        // A program may remember a refusal, and fail on it later without trying again.
        let is_remembered = !evidence.is_unflagged() && is_named_as_cause(subject, evidence);
        return if is_remembered { Tie::Named } else { Tie::None };
    }
    let is_given = is_named_in(&evidence.given.text, subject)
        || matches!(subject, Subject::Path(path) if evidence.given.leads_to(path));
    let is_stated = evidence.stated.iter().any(|line| is_named_in(line.text, subject));
    if says_failure && (is_given || is_named_in(&evidence.text, subject)) || is_given && is_stated {
        return Tie::Named;
    }
    if says_failure && fits_symptom(subject, evidence) { Tie::Likely } else { Tie::None }
}

fn is_named_as_cause(subject: &Subject, evidence: &Evidence<'_>) -> bool {
    match subject {
        // A login's address is shown to the user, in words that have no symptom.
        Subject::PrivatePort(_) => is_named_in(&evidence.text, subject),
        // Paths are checked afresh each time that a failure names them.
        Subject::Path(_) => false,
        _ => evidence.stated.iter().any(|line| is_named_in(line.text, subject)),
    }
}

fn fits_symptom(subject: &Subject, evidence: &Evidence<'_>) -> bool {
    let fitting: &[Symptom] = match subject {
        Subject::Path(_) => &[Symptom::Refused, Symptom::ReadOnly, Symptom::Unusable],
        Subject::Host(name) if is_incidental_host(name) => return false,
        Subject::Host(_) | Subject::LocalPort(_) | Subject::Socket(_) => {
            &[Symptom::Network, Symptom::Refused]
        }
        Subject::Listen(_) => &[Symptom::Refused],
        // An addon that waits for a browser to call it back never answers.
        Subject::PrivatePort(_) => return evidence.failure.kind == FailureKind::TimedOut,
        Subject::Other => return false,
    };
    let fits = |line: &Line<'_>| fitting.contains(&line.symptom) && !names_another(line, subject);
    // A command's output is not seen, so what it was denied is all that there is to go by.
    evidence.is_command()
        || evidence.stated.iter().any(fits)
        || evidence.is_opaque() && evidence.logged.iter().any(fits)
}

/// Whether a refusal is plainly that of a file, and so not of a connection.
fn names_another(line: &Line<'_>, subject: &Subject) -> bool {
    let names_a_file = line.text.contains(" /") || line.text.contains("'/");
    line.symptom == Symptom::Refused && names_a_file && !matches!(subject, Subject::Path(_))
}

fn is_named_in(text: &str, subject: &Subject) -> bool {
    match subject {
        Subject::Path(path) | Subject::Socket(path) => names_path(text, path),
        // git puts the machine's name in the address that it makes up for its user.
        Subject::Host(name) if is_this_machine(name) => text.contains(&format!("://{name}")),
        Subject::Host(name) => has_whole(&text.to_ascii_lowercase(), name),
        Subject::LocalPort(port) | Subject::Listen(port) | Subject::PrivatePort(port) => {
            let port = port.to_string();
            has_whole(&text.replace("%3A", ":"), &port)
        }
        Subject::Other => false,
    }
}

fn names_path(text: &str, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A name without a dot, such as `config`, is too likely to be an ordinary word.
    has_whole(text, &path.to_string_lossy()) || name.contains('.') && has_whole(text, &name)
}

/// Whether the text has `name`, and not only as a part of a longer name.
fn has_whole(text: &str, name: &str) -> bool {
    let continues = |character: char| character.is_alphanumeric() || "-_".contains(character);
    text.match_indices(name).any(|(at, _)| {
        let after = &text[at + name.len()..];
        let after = after.strip_prefix('.').unwrap_or(after);
        !text[..at].ends_with(|before| continues(before) || before == '.')
            && !after.starts_with(continues)
    })
}
