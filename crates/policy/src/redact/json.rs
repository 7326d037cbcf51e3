//! Finds secrets in JSON's decoded strings, and places them in its raw text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::rules::ESCAPES;
use super::{Extent, MARKER, MARKERS, Redactor, Span, assignment, masks_in};

pub(super) fn spans(redactor: &Redactor, json: &str, extent: Extent) -> Vec<Span> {
    let mut spans = Vec::new();
    if !redactor.is_triggered(json) {
        return spans;
    }
    let mut name: Option<(Cow<'_, str>, usize)> = None;
    for range in strings(json) {
        let raw = &json[range.clone()];
        let text = decode(raw);
        let mut found = extent.of(redactor.spans(&text), &text);
        // In `"password": "…"` the name and the value are two strings.
        let member = name.filter(|(_, end)| json[end + 1..range.start - 1].trim() == ":");
        if let Some(rule) = member.and_then(|(name, _)| assignment::rule_for(&name, &text))
            && found.is_empty()
            && !redactor.is_exempt(&text)
        {
            found.push(Span { range: 0..text.len(), rule });
        }
        let mut offsets = Offsets { raw, raw_at: 0, decoded_at: 0 };
        for Span { range: decoded, rule } in found {
            let [start, end] = [decoded.start, decoded.end].map(|at| range.start + offsets.raw(at));
            spans.push(Span { range: start..end, rule });
        }
        name = (text.len() <= 64).then_some((text, range.end));
    }
    spans
}

/// The rules named by the masks in JSON's decoded strings.
pub fn rules_masked_in(json: &str) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    if [&*MARKERS, &ESCAPES[0]].iter().any(|search| search.find(json.as_bytes()).is_some()) {
        for text in strings(json).map(|range| decode(&json[range])) {
            let masks = masks_in(&text).into_iter();
            rules
                .extend(masks.map(|mask| text[mask.start + MARKER.len()..mask.end - 1].to_owned()));
        }
    }
    rules
}

/// What lies between each pair of quotes.
fn strings(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let mut quotes = memchr::memchr_iter(b'"', bytes).filter(|&at| {
        bytes[..at].iter().rev().take_while(|c| **c == b'\\').count().is_multiple_of(2)
    });
    std::iter::from_fn(move || Some(quotes.next()? + 1..quotes.next()?))
}

/// Unlike a parser, this accepts a lone surrogate: the string around it still has to be read.
fn decode(raw: &str) -> Cow<'_, str> {
    let Some(first) = memchr::memchr(b'\\', raw.as_bytes()) else { return raw.into() };
    let (mut text, mut copied) = (String::with_capacity(raw.len()), 0);
    let mut at = first;
    loop {
        let (character, length) = escape(&raw[at..]);
        text.push_str(&raw[copied..at]);
        text.push(character);
        copied = at + length;
        // The next one is often too near for a vectorised search to pay.
        let rest = &raw.as_bytes()[copied..];
        let near = rest.iter().take(16).position(|byte| *byte == b'\\');
        match near.or_else(|| memchr::memchr(b'\\', rest)) {
            Some(next) => at = copied + next,
            None => return (text + &raw[copied..]).into(),
        }
    }
}

/// The character that the escape at the start of `raw` stands for, and the escape's length.
fn escape(raw: &str) -> (char, usize) {
    let unit = |at: usize| u16::from_str_radix(raw.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match raw.as_bytes().get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(same @ (b'"' | b'\\' | b'/')) => (char::from(*same), 2),
        _ => match unit(0)
            .and_then(|first| char::decode_utf16([first].into_iter().chain(unit(6))).next())
        {
            Some(Ok(character)) => (character, 6 * character.len_utf16()),
            Some(Err(_)) => (char::REPLACEMENT_CHARACTER, 6),
            None => ('\\', 1),
        },
    }
}

/// Turns rising offsets in a decoded string into offsets in its raw form.
struct Offsets<'a> {
    raw: &'a str,
    raw_at: usize,
    decoded_at: usize,
}

impl Offsets<'_> {
    fn raw(&mut self, decoded: usize) -> usize {
        while self.decoded_at < decoded {
            let wanted = decoded - self.decoded_at;
            let (raw, plain) =
                match memchr::memchr(b'\\', &self.raw.as_bytes()[self.raw_at..][..wanted]) {
                    Some(0) => {
                        let (character, length) = escape(&self.raw[self.raw_at..]);
                        (length, character.len_utf8())
                    }
                    Some(before) => (before, before),
                    None => (wanted, wanted),
                };
            self.raw_at += raw;
            self.decoded_at += plain;
        }
        self.raw_at
    }
}
