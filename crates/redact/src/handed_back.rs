//! Spares what looks like a secret but must be handed back, such as a signed URL.

use crate::literal::QUOTES;
use crate::names::{self, MAX_NAME_BYTES, NAME_SYMBOLS};
use crate::rules::handed_back::{
    LOGIN_QUALIFIERS, PURPOSES_IN_PROSE, PURPOSES_NEARBY, SIGNATURE_PARAMETERS, SIGNED_URL_MARKS,
    SIGNER_PARAMETERS,
};
use crate::span::Span;
use crate::tokens::JWT_RULE;
use crate::verdict::{KEY_RULE, PASSWORD_RULE};
use crate::words::{holds_any, is_in, line_before, run_start, text_before, window};

/// How far a signed URL may reach to either side of a parameter.
const MAX_URL_BYTES: usize = 4096;
/// How much of the text before a bare `token` may tell its purpose.
const MAX_PURPOSE_BYTES: usize = 100;

/// Whether what a built-in rule has found must stay usable.
pub(crate) fn is_needed(text: &str, found: &Span) -> bool {
    if names_signer(text, found) {
        return true;
    }
    // A provider's own token is a secret under any name.
    if !is_opaque(found.rule) && found.rule != PASSWORD_RULE {
        return false;
    }
    let (before, name) = name_before(text, found.range.start);
    is_in(SIGNATURE_PARAMETERS, name) && is_in_signed_url(text, before, found)
        || is_name_to_hand_back(before, name, &text[found.range.end..])
}

/// Whether a secret of this rule may be any service's handle as well.
pub(crate) fn is_opaque(rule: &str) -> bool {
    rule == JWT_RULE || rule == KEY_RULE
}

/// Whether the span says who has signed a URL or an upload form.
pub(crate) fn names_signer(text: &str, found: &Span) -> bool {
    let after = window(text, found.range.end, MAX_NAME_BYTES);
    // `KEY_ID/DATE/REGION/SERVICE/aws4_request`.
    let scope = after.split(|c: char| c.is_whitespace() || c == '&').next().unwrap_or(after);
    if (scope.starts_with("/2") || scope.starts_with("%2F2")) && scope.contains("4_request") {
        return true;
    }
    let (before, name) = name_before(text, found.range.start);
    is_in(SIGNER_PARAMETERS, name) && is_in_signed_url(text, before, found)
}

/// Whether a value is one to hand back, given its name and the text around the two.
pub(crate) fn is_name_to_hand_back(before: &str, name: &str, after: &str) -> bool {
    if !name.trim_start_matches('-').eq_ignore_ascii_case("token") {
        return names::is_handed_back(name);
    }
    let sentence = line_before(before, before.len(), MAX_PURPOSE_BYTES);
    let previous = sentence.split_ascii_whitespace().next_back().unwrap_or_default();
    let is_login = holds_any(previous, LOGIN_QUALIFIERS);
    if names::is_variable(name) || is_login {
        return false;
    }
    let nearby =
        [text_before(before, before.len(), MAX_PURPOSE_BYTES), window(after, 0, MAX_PURPOSE_BYTES)];
    names::is_handed_back(&format!("{previous}_token"))
        || holds_any(sentence, PURPOSES_IN_PROSE)
        || nearby.iter().any(|text| holds_any(text, PURPOSES_NEARBY))
}

/// Finds the name that a value at `at` is assigned to, and the text before that name.
fn name_before(text: &str, at: usize) -> (&str, &str) {
    let line = line_before(text, at, MAX_NAME_BYTES);
    let is_between = |c: char| QUOTES.contains(&c) || " :=>\\*".contains(c);
    let through_name = line.trim_end_matches(is_between);
    let through_name = through_name.strip_suffix(" is").unwrap_or(through_name);
    let end = at - line.len() + through_name.len();
    let start = run_start(text, end, NAME_SYMBOLS, MAX_NAME_BYTES);
    // JSON in a string may write a query's `&` as an escape.
    let is_escaped = text[..start].ends_with('\\') && text[start..end].starts_with("u0026");
    let start = if is_escaped { start + "u0026".len() } else { start };
    (&text[..start], &text[start..end])
}

/// `before` is the text before the parameter's name.
fn is_in_signed_url(text: &str, before: &str, value: &Span) -> bool {
    if !["?", "&", "&amp;", "\\u0026"].iter().any(|separator| before.ends_with(separator)) {
        return false;
    }
    let ends_url = |c: char| c.is_ascii_whitespace() || QUOTES.contains(&c) || c == '<';
    let start = line_before(text, value.range.start, MAX_URL_BYTES).rsplit(ends_url).next();
    let end = window(text, value.range.end, MAX_URL_BYTES).split(ends_url).next();
    let mut parts = start.into_iter().chain(end);
    parts.any(|part| SIGNED_URL_MARKS.iter().any(|mark| part.contains(mark)))
}
