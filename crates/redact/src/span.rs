//! The place of a secret in a text.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) range: Range<usize>,
    /// The rule that found the secret, which its marker names.
    pub(crate) rule: &'static str,
}

/// Sorts the spans and joins those that overlap. A joined span has the rule of its first part.
pub(crate) fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.range.start);
    // `dedup_by` merges in place: it removes `span` whenever the closure returns true.
    spans.dedup_by(|span, previous| {
        let overlaps = span.range.start < previous.range.end;
        if overlaps {
            previous.range.end = previous.range.end.max(span.range.end);
        }
        overlaps
    });
    spans
}
