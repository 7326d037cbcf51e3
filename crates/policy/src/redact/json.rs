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
    for (range, text) in strings(json) {
        let raw = &json[range.clone()];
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
        for (_, text) in strings(json) {
            let masks = masks_in(&text).into_iter();
            rules
                .extend(masks.map(|mask| text[mask.start + MARKER.len()..mask.end - 1].to_owned()));
        }
    }
    rules
}

/// Where each string lies between its quotes, and its text.
fn strings(json: &str) -> impl Iterator<Item = (Range<usize>, Cow<'_, str>)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + json.as_bytes().get(from..)?.iter().position(|c| *c == b'"')? + 1;
        let (length, text) = decode(&json[start..])?;
        from = start + length + 1;
        Some((start..start + length, text))
    })
}

/// The raw length and the text of the string that `rest` starts inside. Unlike a parser, this
/// accepts a lone surrogate: the string around it still has to be read.
fn decode(rest: &str) -> Option<(usize, Cow<'_, str>)> {
    let bytes = rest.as_bytes();
    let mut at = memchr::memchr2(b'"', b'\\', bytes)?;
    if bytes[at] == b'"' {
        return Some((at, rest[..at].into()));
    }
    let mut text = bytes[..at].to_vec();
    while *bytes.get(at)? != b'"' {
        match bytes.get(at + 1).map_or(0, |letter| SHORT_ESCAPES[usize::from(*letter)]) {
            0 => {
                let (character, length) = escape(&rest[at..]);
                text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                at += length;
            }
            byte => {
                text.push(byte);
                at += 2;
            }
        }
        at += copy_plain(&bytes[at..], &mut text)?;
    }
    let text = String::from_utf8(text);
    Some((at, text.unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into_owned()).into()))
}

/// Copies up to the next quote or backslash, and returns how far that is.
fn copy_plain(bytes: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    // In source code it is mostly too near for a call of `memchr` or `memcpy` to pay.
    if let Some(block) = bytes.first_chunk::<16>() {
        let stops = u128::from_le_bytes(block.map(|c| u8::from((c == b'"') | (c == b'\\'))));
        if stops != 0 {
            let length = stops.trailing_zeros() as usize / 8;
            text.extend_from_slice(block);
            text.truncate(text.len() - block.len() + length);
            return Some(length);
        }
    }
    memchr::memchr2(b'"', b'\\', bytes).inspect(|length| text.extend_from_slice(&bytes[..*length]))
}

/// By the letter after the backslash, and 0 where that is no whole escape.
const SHORT_ESCAPES: [u8; 256] = {
    let (letters, meanings) = (b"ntrbf\"\\/", b"\n\t\r\x08\x0c\"\\/");
    let (mut table, mut index) = ([0; 256], 0);
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

/// The character that the escape at the start of `raw` stands for, and the escape's length.
fn escape(raw: &str) -> (char, usize) {
    let unit = |at: usize| u16::from_str_radix(raw.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match raw.as_bytes().get(1).map_or(0, |letter| SHORT_ESCAPES[usize::from(*letter)]) {
        byte @ 1.. => (char::from(byte), 2),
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
