//! The `Redactor`, which finds secrets and puts a marker in the place of each.

use std::borrow::Cow;

use memchr::memmem;
use regex::Regex;
use stockade_json::RawOffsets;

use crate::marker::{MARKER, masks_in};
use crate::span::{Span, merged};
use crate::{assignment, rules};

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
        settle(json, |json, extent| self.spans_in_json(json, extent))
    }

    /// The secrets in JSON's decoded strings, as places in the raw text.
    fn spans_in_json(&self, json: &str, extent: Extent) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.is_triggered(json) {
            return spans;
        }
        // The previous string and where it ends, if that string is short enough to be a name.
        let mut previous: Option<(Cow<'_, str>, usize)> = None;
        for (range, text) in stockade_json::all_strings(json) {
            let mut found = extent.of(self.spans(&text), &text);
            // In `"password": "…"` the name and the value are two strings.
            if let Some((name, end)) = previous
                && json[end + 1..range.start - 1].trim() == ":"
                && let Some(rule) = assignment::rule_for(&name, &text)
                && found.is_empty()
                && !self.is_exempt(&text)
            {
                found.push(Span { range: 0..text.len(), rule });
            }
            let mut offsets = RawOffsets::new(&json[range.clone()]);
            for Span { range: decoded, rule } in found {
                let start = range.start + offsets.of(decoded.start);
                let end = range.start + offsets.of(decoded.end);
                spans.push(Span { range: start..end, rule });
            }
            previous = (text.len() <= 64).then_some((text, range.end));
        }
        spans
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
