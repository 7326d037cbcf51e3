//! The markers that stand in for secrets, such as `[REDACTED:aws_key]`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// How every marker starts. The rule's name and `]` follow.
pub const MARKER: &str = "[REDACTED:";

static MARKERS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(MARKER));
/// Finds the JSON escape that can spell any ASCII character, and so any part of a marker.
static ASCII_ESCAPES: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\\u00"));

/// Collects the rules that are named by the markers in the decoded strings of this JSON.
pub fn rules_masked_in(json: &str) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    if MARKERS.find(json.as_bytes()).is_none() && ASCII_ESCAPES.find(json.as_bytes()).is_none() {
        return rules;
    }
    for (_, text) in stockade_json::all_strings(json) {
        for marker in markers_in(&text) {
            let rule = &text[marker.start + MARKER.len()..marker.end - "]".len()];
            rules.insert(rule.to_owned());
        }
    }
    rules
}

/// Finds the whole markers in a text, in order.
pub(crate) fn markers_in(text: &str) -> Vec<Range<usize>> {
    let text = text.as_bytes();
    MARKERS.find_iter(text).filter_map(|start| marker_at(text, start)).collect()
}

/// The marker whose [`MARKER`] is at `start`, if a rule's name and `]` follow.
fn marker_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rule_start = start + MARKER.len();
    let is_in_name = |c: &&u8| c.is_ascii_lowercase() || **c == b'_';
    let rule_end = rule_start + text[rule_start..].iter().take_while(is_in_name).count();
    if rule_end == rule_start || text.get(rule_end) != Some(&b']') {
        return None;
    }
    Some(start..rule_end + 1)
}
