//! Secrets that only their name gives away: `password=…`, `"api_key": "…"`, `--token …`.
//!
//! Source code is full of such names, so a value is masked only where it reads as a literal.

use std::ops::Range;

use crate::named_value::{self, Value};
use crate::names::{MAX_NAME_BYTES, SecretKind, is_variable, kind_of_secret, name_around};
use crate::rules::names::GLUED_SUFFIXES;
use crate::rules::syntax::{Sign, WRAPPERS};
use crate::span::Span;
use crate::values::{is_made_up_phrase, is_stock};
use crate::verdict::{MIN_VALUE_BYTES, rule_for_kind};
use crate::words::{self, line_before, next_line};
use crate::{blocks, columns, literal};

/// How much of the text before a name holds the word before it.
const MAX_QUALIFIER_BYTES: usize = 24;
/// Too many ordinary words start with a shorter secret word.
const MIN_GLUED_WORD_BYTES: usize = 5;
const MIN_QUOTED_WORD_BYTES: usize = 8;
/// A shorter value after `key:` may be an id.
const MIN_BARE_KEY_BYTES: usize = 32;

/// Finds the secrets that are assigned to a name, given the place of a trigger in the name.
pub(crate) fn values_after_name(text: &str, trigger: Range<usize>) -> Vec<Span> {
    let Some(name) = name_with(text, trigger) else { return Vec::new() };
    let mut secrets = values_beside(text, name.clone());
    if secrets.is_empty() {
        secrets = columns::below(text, &name);
        secrets.append(&mut blocks::below(text, &name));
    }
    secrets
}

fn values_beside(text: &str, name: Range<usize>) -> Vec<Span> {
    let mut secrets = Vec::new();
    let Some((name, kind, mut range)) = first_value(text, name) else { return secrets };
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

/// Finds the name around a trigger.
fn name_with(text: &str, trigger: Range<usize>) -> Option<Range<usize>> {
    let is_suffix = |suffix: &&str| words::starts_with_any_case(&text[trigger.end..], suffix);
    if continues_word(text, trigger.end)
        && (trigger.len() < MIN_GLUED_WORD_BYTES || !GLUED_SUFFIXES.iter().any(is_suffix))
    {
        return None;
    }
    let name = name_around(text, trigger.start)?;
    let is_method_call =
        text[name.end..].starts_with('(') && text[trigger.end..name.end].contains('.');
    (!is_method_call && !is_expression(&text.as_bytes()[name.end..])).then_some(name)
}

/// A quick test for what most often follows a name in source code: a subscript that is only read,
/// or the result of a function that makes no string of its own argument.
fn is_expression(after: &[u8]) -> bool {
    match after {
        [b'[', _, b']', next, ..] => matches!(next, b')' | b',' | b';' | b'.'),
        [b' ', b'=', b' ', value @ ..] => {
            let is_in_name = |c: &&u8| c.is_ascii_lowercase() || **c == b'_';
            let (callee, rest) =
                value.split_at(value.iter().take(MAX_NAME_BYTES).take_while(is_in_name).count());
            !callee.is_empty()
                && rest.starts_with(b"(")
                && !rest.starts_with(b"(default=")
                && !WRAPPERS.iter().any(|wrapper| callee.ends_with(wrapper.as_bytes()))
        }
        _ => false,
    }
}

/// Returns a name, the kind of secret that it announces, and its literal value.
fn first_value(text: &str, name: Range<usize>) -> Option<(&str, SecretKind, Range<usize>)> {
    let value = named_value::find(text, &name)?;
    if value.range.len() < MIN_VALUE_BYTES || is_minified_code(text, &value.range) {
        return None;
    }
    let written = &text[name.clone()];
    let is_quoted = text[..value.range.start].ends_with(literal::QUOTES);
    if is_quoted && !is_variable(written) && is_stock(&text[value.range.clone()]) {
        return None;
    }
    let is_set = value.sign == Sign::Option
        || value.sign == Sign::TightEquals && (is_variable(written) || written.starts_with("--"));
    let kind = match kind_in_text(text, &name, &value)? {
        SecretKind::Password if is_set => SecretKind::SetPassword,
        SecretKind::Password if is_short_word_in_quotes(text, &value.range) => return None,
        SecretKind::Password if is_stated(text, &value.range) => SecretKind::Password,
        SecretKind::MaybePassword
            if text[..name.start].ends_with(['?', '&']) && value.sign == Sign::TightEquals =>
        {
            SecretKind::Password
        }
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

/// Whether a sentence gives the value after `is`, in quotes or as a phrase that ends the sentence.
fn is_stated(text: &str, value: &Range<usize>) -> bool {
    let (before, after) = (&text[..value.start], &text[value.end..]);
    let ends_sentence = words::is_at_line_end(after) || after.starts_with(['.', ',']);
    before.trim_end_matches('"').trim_end_matches('\\').ends_with(" is ")
        && (before.ends_with('"') || ends_sentence && is_made_up_phrase(&text[value.clone()]))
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
