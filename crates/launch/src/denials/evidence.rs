//! Reads a failure once: the lines that show a symptom, and what the addon was given.

use super::failure::{Failure, FailureKind};
use super::given::{Given, folders_among};
use super::mentions::Places;
use super::surroundings::Surroundings;
use super::symptom::{self, Symptom};

const MAX_LINES: usize = 12;
const MAX_LINE_BYTES: usize = 2000;
const MAX_BASES: usize = 4;

pub(super) struct Evidence<'a> {
    pub(super) failure: &'a Failure<'a>,
    pub(super) places: Places<'a>,
    pub(super) given: Given,
    /// The lines that are the failure's own words: its answer or, without one, its last output.
    pub(super) stated: Vec<Line<'a>>,
    /// The lines that were logged beside an answer, and that may be about something else.
    pub(super) logged: Vec<Line<'a>>,
    /// All of the failure's own words.
    pub(super) text: String,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    pub(super) symptom: Symptom,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(surroundings: &'a Surroundings, failure: &'a Failure<'a>) -> Self {
        let places = places(surroundings, failure);
        let given = match failure.kind {
            FailureKind::Start | FailureKind::Command { .. } => {
                Given::of_command(&surroundings.command, &places)
            }
            _ => Given::of_call(failure.tool, failure.arguments, &places),
        };
        let log = failure.log.iter().map(String::as_str).filter(|line| !symptom::is_aside(line));
        let (own_words, beside): (Vec<_>, Vec<_>) = match failure.kind {
            FailureKind::Error | FailureKind::Unflagged => {
                (failure.answer.lines().collect(), log.collect())
            }
            _ => (log.collect(), Vec::new()),
        };
        Self {
            failure,
            places,
            given,
            stated: with_symptoms(&own_words),
            logged: with_symptoms(&beside),
            text: own_words.join("\n"),
        }
    }

    pub(super) fn states(&self, symptom: Symptom) -> bool {
        self.stated.iter().any(|line| line.symptom == symptom)
    }

    /// Whether the addon says that it refused the request itself.
    pub(super) fn has_own_reason(&self) -> bool {
        let has_cause = |line: &Line<'_>| line.symptom <= Symptom::Network;
        symptom::gives_own_reason(&self.text) && !self.stated.iter().any(has_cause)
    }

    /// Whether the failure's own words say nothing of its cause.
    pub(super) fn is_opaque(&self) -> bool {
        self.stated.is_empty() && !self.has_own_reason()
    }

    pub(super) fn is_unflagged(&self) -> bool {
        self.failure.kind == FailureKind::Unflagged
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self.failure.kind, FailureKind::Command { .. })
    }
}

fn places<'a>(surroundings: &'a Surroundings, failure: &Failure<'_>) -> Places<'a> {
    let mut bases: Vec<_> = folders_among(failure.arguments).take(MAX_BASES).collect();
    bases.push(surroundings.cwd.clone());
    let served = surroundings.argument_paths.iter().filter(|path| path.parent().is_some());
    bases.extend(served.filter(|path| path.is_dir()).take(MAX_BASES).cloned());
    Places { home: &surroundings.home, bases }
}

/// Keeps the first and the last of many lines, since runtimes put the cause at either end.
fn with_symptoms<'a>(texts: &[&'a str]) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for text in texts {
        let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
        lines.extend(Symptom::of(text).map(|symptom| Line { text, symptom }));
    }
    if lines.len() > MAX_LINES {
        lines.drain(MAX_LINES / 2..lines.len() - MAX_LINES / 2);
    }
    lines
}
