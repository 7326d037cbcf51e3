//! Masks secrets in what an addon says. Only the secret's own span changes.
//!
//! Vectorised searches look for short *triggers*, and only text around a trigger is examined, so
//! the usual message is neither decoded nor copied.

mod assignment;
mod json;
mod rules;
mod settings;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

pub use self::assignment::{names_a_secret, secrets_among};
pub use self::json::rules_masked_in;
pub use self::settings::{Patterns, SecretDetection};

/// How every mask starts. The rule's name and `]` follow.
pub const MARKER: &str = "[REDACTED:";

static MARKERS: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(MARKER));

/// Anything shorter turns up in ordinary text.
const SHORTEST_KNOWN_VALUE: usize = 6;
/// A mask can expose a token that was glued to the masked one, so masking is repeated. A
/// string that has still not settled is masked whole.
const PASSES: [Extent; 5] =
    [Extent::Secret, Extent::Secret, Extent::Secret, Extent::Secret, Extent::Whole];

#[derive(Clone, Copy)]
enum Extent {
    Secret,
    Whole,
}

impl Extent {
    fn of(self, spans: Vec<Span>, text: &str) -> Vec<Span> {
        match (self, spans.first()) {
            (Self::Whole, Some(first)) => vec![Span { range: 0..text.len(), rule: first.rule }],
            _ => spans,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Span {
    range: Range<usize>,
    rule: &'static str,
}

#[derive(Debug, Clone, Default)]
pub struct Redactor {
    known: Vec<KnownValue>,
    custom: Vec<Regex>,
    exempt: Vec<Regex>,
}

#[derive(Debug, Clone)]
struct KnownValue {
    value: String,
    /// Its longest part that JSON writes as it is.
    trigger: memmem::Finder<'static>,
}

impl Redactor {
    /// Masks matches of `custom` too, and leaves alone a secret that matches `exempt`.
    pub fn new(custom: Vec<Regex>, exempt: Vec<Regex>) -> Self {
        Self { known: Vec::new(), custom, exempt }
    }

    /// Masks this exact value wherever it appears.
    pub fn add_known(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST_KNOWN_VALUE {
            let plain = value.split(|c: char| !c.is_ascii_graphic() || c == '"' || c == '\\');
            let longest = plain.max_by_key(|part| part.len()).unwrap_or_default();
            let trigger = memmem::Finder::new(longest).into_owned();
            self.known.push(KnownValue { value: value.to_owned(), trigger });
        }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        settle(text, |text, extent| extent.of(self.spans(text), text))
    }

    /// Masks inside the strings of valid JSON, as they read once decoded.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        settle(json, |json, extent| json::spans(self, json, extent))
    }

    /// False only if no string in this JSON text can hold a secret.
    fn is_triggered(&self, json: &str) -> bool {
        !self.custom.is_empty()
            || rules::is_triggered(json)
            || self.known.iter().any(|known| known.trigger.find(json.as_bytes()).is_some())
    }

    /// The secrets in plain text, in order and apart.
    fn spans(&self, text: &str) -> Vec<Span> {
        let mut found = Vec::new();
        for KnownValue { value, .. } in &self.known {
            let starts = memmem::find_iter(text.as_bytes(), value);
            found.extend(
                starts.map(|at| Span { range: at..at + value.len(), rule: "known_secret" }),
            );
        }
        let known = found.len();
        found.extend(rules::spans(text));
        for pattern in &self.custom {
            let matches = pattern.find_iter(text).filter(|found| !found.is_empty());
            found.extend(matches.map(|m| Span { range: m.range(), rule: "custom_pattern" }));
        }
        let guessed = found.split_off(known);
        found.extend(guessed.into_iter().filter(|span| !self.is_exempt(&text[span.range.clone()])));
        if !found.is_empty() {
            let masks = masks_in(text);
            found.retain(|span| {
                let next = masks.partition_point(|mask| mask.end < span.range.end);
                masks.get(next).is_none_or(|mask| mask.start > span.range.start)
            });
        }
        merged(found)
    }

    fn is_exempt(&self, secret: &str) -> bool {
        self.exempt.iter().any(|pattern| pattern.is_match(secret))
    }
}

/// Where the text already has masks.
fn masks_in(text: &str) -> Vec<Range<usize>> {
    let mask = |start: usize| {
        let rest = &text.as_bytes()[start + MARKER.len()..];
        let rule = rest.iter().take_while(|c| c.is_ascii_lowercase() || **c == b'_').count();
        (rule > 0 && rest.get(rule) == Some(&b']')).then(|| start..start + MARKER.len() + rule + 1)
    };
    MARKERS.find_iter(text.as_bytes()).filter_map(mask).collect()
}

/// Joins overlapping spans under the rule of the one that starts first.
fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    spans
}

fn settle(text: &str, find: impl Fn(&str, Extent) -> Vec<Span>) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for extent in PASSES {
        let spans = find(&text, extent);
        if spans.is_empty() {
            break;
        }
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for Span { range, rule } in spans {
            masked.extend([&text[copied..range.start], MARKER, rule, "]"]);
            copied = range.end;
        }
        masked.push_str(&text[copied..]);
        text = masked.into();
    }
    text
}

#[cfg(test)]
mod tests;
