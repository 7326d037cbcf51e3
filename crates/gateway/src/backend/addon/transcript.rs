//! The latest lines of an addon's log, kept in memory to explain a failure. No I/O happens here.

use std::collections::VecDeque;
use std::time::Instant;

/// How many of the last lines of standard error a crash is reported with.
const TAIL_LINES: usize = 12;
/// How many earlier lines that hold an error come before those.
const EARLIER_ERRORS: usize = 6;
/// How many lines that hold an error are kept, and how many others.
const KEPT_LINES: usize = 48;

const ERROR_WORDS: &[&str] = &[
    "error",
    "exception",
    "fatal",
    "panic",
    "denied",
    "not permitted",
    "read-only file",
    "no such file",
    "not found",
    "cannot ",
    "could not ",
    "unable to ",
    "failed",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Stderr,
    Stdout,
    Stockade,
}

/// Errors are kept apart, so that a long stack trace or a page of usage cannot push them out.
#[derive(Default)]
pub(super) struct Transcript {
    errors: VecDeque<Line>,
    others: VecDeque<Line>,
    count: u64,
}

struct Line {
    number: u64,
    at: Instant,
    source: Source,
    is_error: bool,
    text: String,
}

impl Source {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Stderr => "stderr",
            Self::Stdout => "stdout",
            Self::Stockade => "stockade",
        }
    }
}

impl Transcript {
    pub(super) fn add(&mut self, source: Source, lines: Vec<String>) {
        let at = Instant::now();
        for text in lines {
            // Standard output is read on the gateway's thread, which a flood must not keep busy.
            let is_error = source == Source::Stderr && holds_error(&text);
            let kept = if is_error { &mut self.errors } else { &mut self.others };
            if kept.len() == KEPT_LINES {
                kept.pop_front();
            }
            self.count += 1;
            kept.push_back(Line { number: self.count, at, source, is_error, text });
        }
    }

    pub(super) fn since(&self, since: Instant) -> Vec<String> {
        let recent = self.in_order().into_iter().filter(|line| line.at >= since);
        recent.map(|line| line.text.clone()).collect()
    }

    /// The last lines of standard error, after the errors from `since` on that came before them.
    pub(super) fn last_output(&self, since: Instant) -> Vec<String> {
        let mut lines = self.in_order();
        lines.retain(|line| line.source == Source::Stderr);
        let tail = lines.split_off(lines.len().saturating_sub(TAIL_LINES));
        lines.retain(|line| line.is_error && line.at >= since);
        // Runtimes put the cause either first or last.
        if lines.len() > EARLIER_ERRORS {
            lines.drain(EARLIER_ERRORS / 2..lines.len() - EARLIER_ERRORS / 2);
        }

        let mut output = Vec::from_iter(lines.iter().map(|line| line.text.clone()));
        if let (Some(error), Some(next)) = (lines.last(), tail.first())
            && error.number + 1 < next.number
        {
            output.push("…".to_owned());
        }
        output.extend(tail.iter().map(|line| line.text.clone()));
        output
    }

    fn in_order(&self) -> Vec<&Line> {
        let mut lines: Vec<_> = self.errors.iter().chain(&self.others).collect();
        lines.sort_by_key(|line| line.number);
        lines
    }
}

fn holds_error(line: &str) -> bool {
    let start = line.trim_start();
    let is_stack_frame = start.starts_with("at ") || start.starts_with("File \"");
    let line = line.to_ascii_lowercase();
    !is_stack_frame && ERROR_WORDS.iter().any(|word| line.contains(word))
}
