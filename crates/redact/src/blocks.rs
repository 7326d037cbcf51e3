//! Secrets in the lines below a name such as `secrets:`, whose own names need not say anything.

use std::ops::Range;

use crate::literal::QUOTES;
use crate::names::SecretKind;
use crate::rules::names::{COLLECTIONS, HARMLESS_SUFFIXES};
use crate::span::Span;
use crate::verdict::{looks_chosen, rule_for_kind};
use crate::words::{self, ends_with_any_case, is_in, line_before, next_line, window};

const MAX_LINES: usize = 32;
const MAX_LINE_BYTES: usize = 256;

/// Finds the unmistakable secrets in the indented lines below the name of a collection of them.
pub(crate) fn below(text: &str, name: &Range<usize>) -> Vec<Span> {
    let mut secrets = Vec::new();
    let written = &text[name.clone()];
    if !written.ends_with(['s', 'S'])
        || !COLLECTIONS.iter().any(|it| ends_with_any_case(written, it))
    {
        return secrets;
    }
    let opens_block = next_line(text, name.end).is_some_and(|(rest, _)| {
        matches!(rest.trim_start_matches(QUOTES).trim(), ":" | ": {" | "= {")
    });
    let is_condition = [" if ", " in "]
        .iter()
        .any(|word| line_before(text, name.start, MAX_LINE_BYTES).ends_with(word));
    if !opens_block || is_condition {
        return secrets;
    }
    let indentation = |at| {
        let before = line_before(text, at, MAX_LINE_BYTES).trim_end_matches(['"', '\'', '\\']);
        before.len() - before.trim_end_matches([' ', '\t', '-']).len()
    };
    let mut at = name.end;
    for _ in 0..MAX_LINES {
        match next_line(text, at) {
            Some((_, start)) if indentation(start) > indentation(name.start) => at = start,
            _ => break,
        }
        secrets.extend(secret_in_line(text, at));
    }
    secrets
}

/// The line at `at` is a value, or a name and a value.
fn secret_in_line(text: &str, at: usize) -> Option<Span> {
    let line = window(text, at, MAX_LINE_BYTES).lines().next()?.split("\\n").next()?;
    let (name, value) = line.split_once(": ").or(line.split_once(" = ")).unwrap_or(("", line));
    if words::split(name).any(|word| is_in(HARMLESS_SUFFIXES, word)) {
        return None;
    }
    let value = value.trim_matches(['"', '\'', '\\', ',', ' ', '\r']);
    let kind = if looks_chosen(value) { SecretKind::MaybePassword } else { SecretKind::MaybeKey };
    let rule = rule_for_kind(kind, "", value).filter(|_| !value.ends_with(':'))?;
    let start = words::offset_in(text, value);
    Some(Span { range: start..start + value.len(), rule })
}
