//! The markers that stand in for secrets, such as `[REDACTED:aws_key]`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// How every marker starts. The rule's name and `]` follow.
pub const MARKER: &str = "[REDACTED:";
/// The part of that which no URL or Markdown escapes.
const MARKER_WORD: &str = "REDACTED";
const MAX_RULE_BYTES: usize = 64;

static MARKERS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(MARKER));
static MARKER_WORDS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(MARKER_WORD));
/// Finds the JSON escape that can spell any ASCII character, and so any part of a marker.
static ASCII_ESCAPES: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\\u00"));

/// A marker as a text has it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker {
    /// Has only small letters and `_`.
    pub rule: String,
    /// Whether it stands by itself between backticks in a sentence, as a manual would mention it.
    pub is_mention: bool,
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARKER}{}]", self.rule)
    }
}

/// Counts the markers in the strings of this JSON. A marker also counts where the string is itself
/// JSON, a URL or Markdown that escapes it.
pub fn count_markers(json: &str) -> BTreeMap<Marker, usize> {
    let mut counts = BTreeMap::new();
    if !may_hold_marker(json) {
        return counts;
    }
    for (_, text) in stockade_json::all_strings(json) {
        if !may_hold_marker(&text) {
            continue;
        }
        let text = unescaped(&text);
        for place in markers_in(&text) {
            let rule = text[place.start + MARKER.len()..place.end - "]".len()].to_owned();
            let is_mention = is_mention(&text[..place.start], &text[place.end..]);
            *counts.entry(Marker { rule, is_mention }).or_default() += 1;
        }
    }
    counts
}

fn may_hold_marker(text: &str) -> bool {
    MARKER_WORDS.find(text.as_bytes()).is_some() || ASCII_ESCAPES.find(text.as_bytes()).is_some()
}

/// Decodes `\u005b` and `%5B`, and drops every other backslash.
fn unescaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = memchr::memchr2(b'\\', b'%', rest.as_bytes()) {
        plain.push_str(&rest[..at]);
        let escape = &rest[at..];
        let digits = escape.strip_prefix("\\u00").or(escape.strip_prefix('%')).unwrap_or_default();
        match digits.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => {
                plain.push(char::from(byte));
                rest = &digits[2..];
            }
            None => rest = &escape[1..],
        }
    }
    plain + rest
}

/// In code, a string in backticks follows a sign or a bracket.
fn is_mention(before: &str, after: &str) -> bool {
    let Some(before) = before.strip_suffix('`') else { return false };
    let starts_word = before.is_empty() || before.ends_with(char::is_whitespace);
    after.starts_with('`') && starts_word && !before.trim_end_matches(' ').ends_with(['=', ':'])
}

/// Finds the whole markers in a text, in order.
pub(crate) fn markers_in(text: &str) -> Vec<Range<usize>> {
    let text = text.as_bytes();
    MARKERS.find_iter(text).filter_map(|start| marker_at(text, start)).collect()
}

/// The marker whose [`MARKER`] is at `start`, if a rule's name and `]` follow.
pub(crate) fn marker_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rule_start = start + MARKER.len();
    let is_in_name = |c: &&u8| c.is_ascii_lowercase() || **c == b'_';
    let rule = text[rule_start..].iter().take(MAX_RULE_BYTES).take_while(is_in_name);
    let rule_end = rule_start + rule.count();
    if rule_end == rule_start || text.get(rule_end) != Some(&b']') {
        return None;
    }
    Some(start..rule_end + 1)
}
