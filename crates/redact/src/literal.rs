//! Reads a string in quotes.

use std::ops::Range;

use crate::rules::syntax::{STRING_PREFIXES, WRAPPERS};
use crate::words::{self, MAX_SECRET_BYTES, run_end, window};

pub(crate) const QUOTES: [char; 3] = ['"', '\'', '`'];
/// JSON in a string in a string has three backslashes before each quote.
const MAX_BACKSLASHES: usize = 3;
const MAX_WRAPPERS: usize = 3;
const MAX_WRAPPER_BYTES: usize = 32;

/// The length of the quote that starts the text, with the backslashes that escape it.
pub(crate) fn quote_length(text: &str) -> Option<usize> {
    let backslashes = text.bytes().take(MAX_BACKSLASHES).take_while(|c| *c == b'\\').count();
    text[backslashes..].starts_with(QUOTES).then_some(backslashes + 1)
}

/// Finds the text between the quotes of the string that starts at `at` and ends on the same line.
pub(crate) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text[at..];
    let is_tripled = rest.starts_with("\"\"\"") || rest.starts_with("'''");
    let quote = &rest[..if is_tripled { 3 } else { quote_length(rest)? }];
    let start = at + quote.len();
    let inside = window(text, start, MAX_SECRET_BYTES);
    let last_byte = *quote.as_bytes().last()?;
    for found in memchr::memchr2_iter(last_byte, b'\n', inside.as_bytes()) {
        if inside.as_bytes()[found] == b'\n' {
            break;
        }
        if let Some(value) = inside[..=found].strip_suffix(quote)
            && !value.ends_with('\\')
        {
            return Some(start..start + value.len());
        }
    }
    None
}

/// Finds a string in source code, which may be wrapped as in `Some(String::from("…"))`.
pub(crate) fn string_in_code(text: &str, mut at: usize) -> Option<Range<usize>> {
    for _ in 0..=MAX_WRAPPERS {
        let rest = &text[at..];
        if quote_length(rest).is_some() {
            return quoted(text, at);
        }
        let is_before_quote = |prefix: &&&str| {
            words::starts_with(rest, prefix) && quote_length(&rest[prefix.len()..]).is_some()
        };
        if let Some(prefix) = STRING_PREFIXES.iter().find(is_before_quote) {
            return quoted(text, at + prefix.len());
        }
        at += wrapper_length(rest)?;
    }
    None
}

/// The length of such a start as `String::from(`, `Field(default=` or a list's `[`.
fn wrapper_length(text: &str) -> Option<usize> {
    let call = text.strip_prefix("new ").or(text.strip_prefix("[]")).unwrap_or(text);
    if call.starts_with(['[', '(']) {
        let inside = window(call, 1, MAX_WRAPPER_BYTES);
        return Some(text.len() - call.len() + 1 + inside.len() - inside.trim_start().len());
    }
    let callee = &call[..run_end(window(call, 0, MAX_WRAPPER_BYTES), 0, b"_.:")];
    let arguments = call[callee.len()..].strip_prefix('(')?;
    if let Some(default) = arguments.strip_prefix("default=") {
        return Some(text.len() - default.len());
    }
    let last = callee.rsplit(['.', ':']).find(|part| !matches!(*part, "" | "new" | "from"))?;
    WRAPPERS.contains(&last).then_some(text.len() - arguments.len())
}
