//! Tokens that have a format of their own, such as `ghp_…` and JSON Web Tokens.

use std::ops::Range;

use crate::rules::tokens::{Body, FORMATS, TokenFormat};
use crate::span::Span;
use crate::values::{is_made_of_words, looks_random};
use crate::words::{is_inside_word, run_end, run_start};

/// How every JSON Web Token starts: `{"` and a letter, in base64.
pub(crate) const JWT_PREFIX: &str = "eyJ";
pub(crate) const JWT_RULE: &str = "jwt";
const MIN_JWT_BYTES: usize = 36;
/// The characters of base64url, besides letters and digits.
const BASE64_URL_SYMBOLS: &[u8] = b"_-";
/// A token with its fixed part in the middle is no longer than this, unlike base64 data.
const MAX_INFIX_TOKEN_BYTES: usize = 128;
/// A body is judged by this much of its start, so that a long one that fails costs no more.
const JUDGED_BODY_BYTES: usize = 96;

/// Returns the token that starts with the prefix at `prefix`, if the rest fits the format.
pub(crate) fn after_prefix(format: &TokenFormat, text: &str, prefix: Range<usize>) -> Option<Span> {
    if is_inside_word(text, prefix.start) {
        return None;
    }
    let symbols = format.symbols.as_bytes();
    let judged = &text[..text.floor_char_boundary(prefix.end + JUDGED_BODY_BYTES)];
    let body = &text[prefix.end..run_end(judged, prefix.end, symbols)];
    // In base64 data and in a long name, a short prefix follows such a character by chance.
    let is_joined = || text[..prefix.start].ends_with(['_', '-']) && prefix.start > 1;
    let fits = match format.body {
        Body::AtLeast(length) => body.len() >= length,
        Body::Exactly(length) => {
            let after = &text[prefix.end + body.len()..];
            let is_in_data = after.starts_with(['+', '/']) && body.contains(char::is_lowercase);
            body.len() == length && !is_in_data && !is_joined()
        }
        Body::Random(length) => body.len() >= length && !is_joined() && looks_random(body),
    };
    if !fits || is_sample(body) {
        return None;
    }
    // A full stop at the end belongs to the sentence.
    let end = text[..run_end(text, prefix.end, symbols)].trim_end_matches('.').len();
    Some(Span { range: prefix.start..end.max(prefix.end), rule: format.rule })
}

/// Whether a body is like `xxxxxxxx` or `your-key-goes-here`.
fn is_sample(body: &str) -> bool {
    ["xxxxxxxx", "XXXXXXXX"].iter().any(|mark| body.contains(mark))
        || body.contains(['-', '_']) && is_made_of_words(body)
}

/// Returns the token around `infix`, if it has at least these lengths before and after that.
pub(crate) fn around_infix(
    text: &str,
    infix: Range<usize>,
    before: usize,
    after: usize,
) -> Option<Span> {
    let nearby = &text[..text.floor_char_boundary(infix.end + MAX_INFIX_TOKEN_BYTES)];
    let mut start = run_start(text, infix.start, b"_-~", MAX_INFIX_TOKEN_BYTES);
    let end = text[..run_end(nearby, infix.end, b"_-~.")].trim_end_matches('.').len();
    // A dash at the start of a line is a diff's.
    if text[start..].starts_with('-') && (start == 0 || text[..start].ends_with('\n')) {
        start += 1;
    }
    // Telegram's URLs put a word just before the token.
    if text[start..].starts_with("bot") {
        start += "bot".len();
    }
    let is_token = infix.start >= start + before
        && end >= infix.end + after
        && end - start < MAX_INFIX_TOKEN_BYTES
        && !text[end..].starts_with(['+', '/', '=']) | text[..start].ends_with("bot")
        && looks_random(&text[infix.end..end]);
    is_token.then_some(Span { range: start..end, rule: "vendor_token" })
}

/// Finds `HEADER.PAYLOAD.SIGNATURE`, given the place of its [`JWT_PREFIX`].
pub(crate) fn json_web_token(text: &str, prefix: Range<usize>) -> Option<Span> {
    let continues_a_run = is_inside_word(text, prefix.start)
        || text[..prefix.start].ends_with('_')
        || text[..prefix.start].ends_with("--");
    if continues_a_run || &text[prefix.clone()] != JWT_PREFIX {
        return None;
    }
    let header_end = run_end(text, prefix.end, BASE64_URL_SYMBOLS);
    // The payload is a JSON object too, so it starts as the header does.
    if !text[header_end..].starts_with(".ey") {
        return None;
    }
    let payload_end = run_end(text, header_end + 1, BASE64_URL_SYMBOLS);
    if !text[payload_end..].starts_with('.') {
        return None;
    }
    let range = prefix.start..run_end(text, payload_end + 1, BASE64_URL_SYMBOLS);
    (range.len() >= MIN_JWT_BYTES).then_some(Span { range, rule: JWT_RULE })
}

/// Finds a Discord bot's `ID.TIME.SIGNATURE`, given the place of its start.
pub(crate) fn discord_token(text: &str, start: Range<usize>) -> Option<Span> {
    let nearby = &text[..text.floor_char_boundary(start.end + MAX_INFIX_TOKEN_BYTES)];
    let token = text[start.start..run_end(nearby, start.end, b"_-.")].trim_end_matches('.');
    let lengths: Vec<_> = token.split('.').map(str::len).collect();
    let fits = matches!(lengths[..], [24..=28, 6, 27..=40]) && looks_random(token);
    fits.then_some(Span { range: start.start..start.start + token.len(), rule: "vendor_token" })
}

/// Returns the token that `text` starts with, if the token has a known format.
pub(crate) fn token_at_start(text: &str) -> Option<Span> {
    for format in FORMATS {
        if let Some(prefix) = format.prefixes.iter().find(|prefix| text.starts_with(**prefix))
            && let Some(token) = after_prefix(format, text, 0..prefix.len())
        {
            return Some(token);
        }
    }
    if text.starts_with(JWT_PREFIX) { json_web_token(text, 0..JWT_PREFIX.len()) } else { None }
}

/// Returns the token's rule, if all of `value` is one token of a known format.
pub(crate) fn rule_of_token(value: &str) -> Option<&'static str> {
    let token = token_at_start(value)?;
    (token.range.end == value.len()).then_some(token.rule)
}
