//! The markers that stand in for secrets, such as `[REDACTED:aws_key]`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// How every marker starts. The rule's name and `]` follow.
pub const MARKER: &str = "[REDACTED:";

static MARKERS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(MARKER));
/// A JSON escape that can spell any ASCII character.
static ASCII_ESCAPES: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\\u00"));

/// The rules that the markers in JSON's decoded strings name.
pub fn rules_masked_in(json: &str) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    if MARKERS.find(json.as_bytes()).is_none() && ASCII_ESCAPES.find(json.as_bytes()).is_none() {
        return rules;
    }
    for (_, text) in stockade_json::all_strings(json) {
        for marker in masks_in(&text) {
            rules.insert(text[marker.start + MARKER.len()..marker.end - 1].to_owned());
        }
    }
    rules
}

/// Where the text already has masks.
pub(crate) fn masks_in(text: &str) -> Vec<Range<usize>> {
    let mask = |start: usize| {
        let rest = &text.as_bytes()[start + MARKER.len()..];
        let rule = rest.iter().take_while(|c| c.is_ascii_lowercase() || **c == b'_').count();
        (rule > 0 && rest.get(rule) == Some(&b']')).then(|| start..start + MARKER.len() + rule + 1)
    };
    MARKERS.find_iter(text.as_bytes()).filter_map(mask).collect()
}
