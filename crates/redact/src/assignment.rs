//! Secrets that only their name gives away: `password=…`, `"api_key": "…"`, `--token …`.
//!
//! Source code is full of such names, so a value is masked only where it reads as a literal.

use std::ops::Range;

use crate::literal;
use crate::named_value::{self, Value};
use crate::names::{SecretKind, is_variable, kind_of_secret, name_around};
use crate::rules::syntax::Sign;
use crate::span::Span;
use crate::verdict::{MIN_VALUE_BYTES, rule_for_kind};
use crate::words::{self, line_before, next_line};

/// How much of the text before a name holds the word before it.
const MAX_QUALIFIER_BYTES: usize = 24;
const MIN_QUOTED_WORD_BYTES: usize = 8;
/// A shorter value after `key:` may be an id.
const MIN_BARE_KEY_BYTES: usize = 32;

/// Finds the secrets that are assigned to a name, given the place of a trigger in the name.
pub(crate) fn values_after_name(text: &str, trigger: Range<usize>) -> Vec<Span> {
    let mut secrets = Vec::new();
    let Some((name, kind, mut range)) = first_value(text, trigger) else { return secrets };
    let is_list = text[..range.start].trim_end_matches(['"', '\'', '\\']).trim_end().ends_with('[');
    while let Some(rule) = rule_for_kind(kind, name, &text[range.clone()]) {
        secrets.push(Span { range: range.clone(), rule });
        match next_in_list(text, range.end) {
            Some(next) if is_list => range = next,
            _ => break,
        }
    }
    secrets
}

/// Finds the string that follows a comma after the one whose text ends at `end`.
fn next_in_list(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = text[end + literal::quote_length(&text[end..])?..].strip_prefix(',')?;
    let at = text.len() - words::skip_blanks(rest).len();
    literal::quoted(text, at).or_else(|| literal::quoted(text, next_line(text, at)?.1))
}

/// Returns the name around a trigger, the kind of secret that it announces, and its literal value.
fn first_value(text: &str, trigger: Range<usize>) -> Option<(&str, SecretKind, Range<usize>)> {
    if continues_word(text, trigger.end) {
        return None;
    }
    let name = name_around(text, trigger.start)?;
    let is_method_call =
        text[name.end..].starts_with('(') && text[trigger.end..name.end].contains('.');
    if is_method_call {
        return None;
    }
    let value = named_value::find(text, &name)?;
    if value.range.len() < MIN_VALUE_BYTES || is_minified_code(text, &value.range) {
        return None;
    }
    let written = &text[name.clone()];
    let is_set = value.sign == Sign::Option
        || value.sign == Sign::TightEquals && (is_variable(written) || written.starts_with("--"));
    let kind = match kind_in_text(text, &name, &value)? {
        SecretKind::Password if is_set => SecretKind::SetPassword,
        SecretKind::Password if is_short_word_in_quotes(text, &value.range) => return None,
        // Neither the name nor the sign is sure, as in `pass utf8_text to it`.
        SecretKind::MaybePassword | SecretKind::MaybeKey if value.sign == Sign::Loose => {
            return None;
        }
        SecretKind::MaybePassword if value.is_loose() || written == "PASS" && !is_set => {
            return None;
        }
        kind if value.is_loose() => kind.doubted(),
        kind => kind,
    };
    Some((written, kind, value.range))
}

/// Minified code has no blank to end a value, as in `if(this.secretKey=a,b>=4){const c`.
fn is_minified_code(text: &str, value: &Range<usize>) -> bool {
    text[value.clone()].contains("){") && !text[..value.start].ends_with(literal::QUOTES)
}

/// Tests and guides are full of passwords such as `'python'`, which would protect nothing.
fn is_short_word_in_quotes(text: &str, value: &Range<usize>) -> bool {
    value.len() < MIN_QUOTED_WORD_BYTES
        && text[value.clone()].bytes().all(|c| c.is_ascii_lowercase())
        && text[..value.start].ends_with(literal::QUOTES)
}

/// Whether the trigger is only the start of a word, such as `tokenizer` or `PATH`.
fn continues_word(text: &str, trigger_end: usize) -> bool {
    match text.as_bytes()[trigger_end - 1..] {
        [last, next, ..] if last.is_ascii_uppercase() => next.is_ascii_alphabetic(),
        [last, next, ..] => last.is_ascii_lowercase() && next.is_ascii_lowercase(),
        _ => false,
    }
}

/// Classifies a name, with what only the text around it tells.
fn kind_in_text(text: &str, name: &Range<usize>, value: &Value) -> Option<SecretKind> {
    let written = &text[name.clone()];
    if !written.eq_ignore_ascii_case("key") || is_variable(written) {
        return kind_of_secret(written);
    }
    let before = line_before(text, name.start, MAX_QUALIFIER_BYTES);
    let is_in_query = before.ends_with(['?', '&']) && value.sign == Sign::TightEquals;
    // Test vectors are in hexadecimal or in base64, and keys for an API in letters and digits.
    let literal = &text[value.range.clone()];
    let is_setting = value.sign == Sign::Colon
        && text[name.end..].starts_with(':')
        && literal.len() >= MIN_BARE_KEY_BYTES;
    let is_declared = (value.sign == Sign::SpacedEquals || is_setting)
        && literal.bytes().all(|c| c.is_ascii_alphanumeric())
        && !literal.bytes().all(|c| c.is_ascii_hexdigit());
    if is_in_query || is_declared {
        return Some(SecretKind::MaybeKey);
    }
    // Prose writes the name as two words, as in `API key`.
    let qualifier = words::split(before.strip_suffix(' ')?).last()?;
    kind_of_secret(&format!("{qualifier}_key")).filter(|kind| *kind != SecretKind::MaybeKey)
}
