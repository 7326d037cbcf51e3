//! Reads a value that has no quotes, and tells a config's literal from source code.

use std::ops::Range;

use crate::names::{has_secret_word, is_variable};
use crate::rules::syntax::Sign;
use crate::rules::values::{DESCRIPTIVE_WORDS, PROSE_WORDS, SENTENCE_WORDS};
use crate::values::{has_digit, has_own_digits, is_made_of_words, looks_random};
use crate::verdict::MIN_VALUE_BYTES;
use crate::words::{self, BASE64_SYMBOLS, is_at_line_end, is_in, run_end, skip_blanks, window};

/// An unquoted value that is longer must be base64.
const MAX_WORD_BYTES: usize = 256;
/// No identifier that is this long looks random.
const MIN_GENERATED_BYTES: usize = 16;
const MIN_PASSPHRASE_WORDS: usize = 4;
const MAX_IDENTIFIER_BYTES: usize = 48;

/// Finds the value without quotes that starts at `at`, unless it reads as source code.
pub(crate) fn value(text: &str, name: Range<usize>, sign: Sign, at: usize) -> Option<Range<usize>> {
    let word = word_at(text, at)?;
    if word.len() < MIN_VALUE_BYTES || is_call(word) {
        return None;
    }
    let mut value = without_what_follows(word);
    if sign == Sign::Loose {
        value = value.trim_end_matches(['.', ':']);
    }
    let setting = Setting {
        name: &text[name.clone()],
        is_indented: is_indented(&text[..name.start]),
        sign,
        value,
        after: &text[at + value.len()..],
    };
    setting.is_literal().then_some(at..at + value.len())
}

/// Finds plain words that fill the rest of a setting's line, unless they describe the setting.
pub(crate) fn passphrase(text: &str, sign: Sign, at: usize) -> Option<Range<usize>> {
    if !matches!(sign, Sign::Colon | Sign::TightEquals) {
        return None;
    }
    let nearby = window(text, at, MAX_WORD_BYTES);
    let length = nearby.bytes().take_while(|c| c.is_ascii_lowercase() || *c == b' ').count();
    let phrase = nearby[..length].trim_end();
    let is_telling = |word| is_in(DESCRIPTIVE_WORDS, word) || is_in(SENTENCE_WORDS, word);
    let is_passphrase = is_at_line_end(&text[at + length..])
        && phrase.split(' ').count() >= MIN_PASSPHRASE_WORDS
        && !phrase.split(' ').any(is_telling);
    is_passphrase.then_some(at..at + phrase.len())
}

/// The text up to the next blank, quote, escape or tag.
fn word_at(text: &str, at: usize) -> Option<&str> {
    let nearby = window(text, at, MAX_WORD_BYTES);
    let ends_word = |c: u8| c <= b' ' || matches!(c, b'"' | b'\'' | b'`' | b'\\');
    let word = match nearby.bytes().position(ends_word) {
        Some(length) => &nearby[..length],
        None if at + nearby.len() == text.len() => nearby,
        None if without_what_follows(nearby).len() < nearby.len() => nearby,
        None => {
            let is_base64 =
                run_end(nearby, 0, BASE64_SYMBOLS) == nearby.len() && !nearby.contains('=');
            return is_base64.then(|| &text[at..run_end(text, at, BASE64_SYMBOLS)]);
        }
    };
    let closing_tag = word.as_bytes().windows(2).position(|pair| pair == b"</");
    Some(&word[..closing_tag.unwrap_or(word.len())])
}

/// Cuts off the next setting, as in `…;Database=app`, and the punctuation that closes a list.
fn without_what_follows(word: &str) -> &str {
    let starts_next_setting = |at: &usize| {
        let name_end = run_end(word, at + 1, b"_-.");
        let is_whole_name = word[name_end..].starts_with(['=', ':']) && name_end + 1 < word.len();
        // A name in a connection string may have a blank, as `User Id` has.
        let is_first_word = || {
            word[*at..].starts_with(';') && name_end == word.len() && is_made_of_words(&word[*at..])
        };
        name_end > at + 1 && (is_whole_name || is_first_word())
    };
    let end = word.match_indices(['&', ';', ',']).map(|(at, _)| at).find(starts_next_setting);
    let mut value = &word[..end.unwrap_or(word.len())];
    loop {
        value = match value.as_bytes().last() {
            Some(b',' | b';') => &value[..value.len() - 1],
            Some(b')') if !value.contains('(') => &value[..value.len() - 1],
            Some(b']') if !value.contains('[') => &value[..value.len() - 1],
            Some(b'}') if !value.contains('{') => &value[..value.len() - 1],
            _ => return value,
        };
    }
}

/// Whether the word starts as `read(`, `values[` or `Option<` does, or has an operator.
fn is_call(word: &str) -> bool {
    let (head, rest) = word.split_at(run_end(word, 0, b"_.:$&*!@>-?"));
    let is_operator = |pair: &[u8]| matches!(pair, b"||" | b"&&" | b"=>" | b"?." | b"->" | b"::");
    if word.as_bytes().windows(2).any(is_operator) {
        return true;
    }
    // Minified code goes on without a blank, as in `1,list[`.
    if word.split_once(',').is_some_and(|(first, rest)| first.len() == 1 && rest.contains('[')) {
        return true;
    }
    let is_name = || !has_digit(head) || head.contains(['.', '_']) || !has_own_digits(head);
    let is_closed = rest.ends_with([')', ']', '(', '[', ',', ';']);
    rest.starts_with(['(', '[', '<', '{']) && !head.ends_with('&') && (is_closed || is_name())
}

/// A name with a value that has no quotes, as configs and source code both have.
struct Setting<'a> {
    name: &'a str,
    is_indented: bool,
    sign: Sign,
    value: &'a str,
    after: &'a str,
}

impl Setting<'_> {
    fn is_literal(&self) -> bool {
        // A bundler tells apart two variables of one name so, as in `app$1.settings`.
        let value = &self.value.replace("$1.", ".");
        let is_member = value.contains('.') && value.split('.').all(is_member_name);
        let may_be_name = value.len() < MAX_IDENTIFIER_BYTES
            && (is_member || is_identifier(value) && has_secret_word(value));
        if value.len() >= MIN_GENERATED_BYTES && looks_random(value) && !may_be_name {
            return true;
        }
        // YAML starts an alias with `*` and a tag with `!`, and Ruby a field with `@`.
        let bare =
            value.trim_start_matches(['*', '&', '!', '@', ':', '-']).trim_end_matches(['?', ':']);
        let is_name = bare.split('.').all(is_identifier);
        let is_flags_key =
            self.sign == Sign::Option && has_own_digits(value) && looks_random(value);
        if is_name
            && !is_flags_key
            && (bare != value || is_member)
            && (self.sign == Sign::SpacedEquals || !self.ends_in_number())
        {
            return false;
        }
        if matches!(self.sign, Sign::Option | Sign::Loose) {
            // In prose about a flag, one plain word follows another.
            let goes_on = self
                .after
                .strip_prefix(' ')
                .is_some_and(|next| next.starts_with(char::is_lowercase));
            let is_plain = value.bytes().all(|c| c.is_ascii_lowercase() || c == b'.');
            return !(is_plain && (goes_on || is_in(PROSE_WORDS, value)));
        }
        if has_own_digits(value) {
            return !is_name || !self.is_numbered_variable();
        }
        self.is_whole_value() && (!is_name || self.is_plain_word())
    }

    fn ends_in_number(&self) -> bool {
        let last = words::split(self.value).last().unwrap_or_default();
        last.len() > 1 && has_digit(last) && has_own_digits(self.value) && self.is_whole_value()
    }

    /// Whether the line ends after the value or, after a tight `=`, another setting may follow.
    fn is_whole_value(&self) -> bool {
        let is_separated = self.after.starts_with([' ', '\t', '&', ';', '"', '\'', '\\']);
        is_at_line_end(self.after) || self.sign == Sign::TightEquals && is_separated
    }

    fn is_env_setting(&self) -> bool {
        self.sign == Sign::TightEquals && is_variable(self.name) && self.is_whole_value()
    }

    /// Whether an identifier with digits is like `password1`, or is part of an expression.
    fn is_numbered_variable(&self) -> bool {
        let stem = self.value.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_one_digit = self.value.len() - stem.len() == 1 && !has_digit(stem);
        let is_operand = skip_blanks(self.after).starts_with(['+', '*', '/', '=', '?', '%']);
        let could_be_code = self.sign == Sign::SpacedEquals || self.after.starts_with([',', ')']);
        let is_compound =
            words::split(stem).count() > 1 && self.value.starts_with(char::is_lowercase);
        let is_snake_case = stem.contains('_')
            && !(stem.contains(char::is_uppercase) && stem.contains(char::is_lowercase));
        let names_secret = has_secret_word(stem) && (is_compound || self.after.starts_with(','));
        is_operand
            || could_be_code
                && (names_secret || has_one_digit && (has_secret_word(stem) || is_snake_case))
    }

    /// Whether an identifier without digits is a password rather than a variable or a type.
    fn is_plain_word(&self) -> bool {
        if self.is_env_setting() {
            return true;
        }
        let value = self.value;
        if value.contains('_') || is_in(&words::split(self.name).collect::<Vec<_>>(), value) {
            return false;
        }
        let has_capital = value.contains(|c: char| c.is_ascii_uppercase());
        match self.sign {
            Sign::TightEquals => !(self.is_indented || self.name.contains('.') && has_capital),
            // With a capital the word is likely a type, as in `token: AccessToken`.
            Sign::Colon => {
                let is_phrase = words::split(value).count() > 2
                    && value.starts_with(char::is_uppercase)
                    && !has_secret_word(value);
                !has_capital || is_phrase || is_variable(self.name)
            }
            _ => !self.is_indented && !has_capital && !self.name.contains('.'),
        }
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}

/// A tab after a digit ends a line's number.
fn is_indented(before: &str) -> bool {
    before.ends_with("  ")
        || before.strip_suffix('\t').is_some_and(|rest| !rest.ends_with(char::is_numeric))
}

/// Tells the parts of `config.api_key` from those of a token that has a dot.
fn is_member_name(part: &str) -> bool {
    let is_generated = part.len() >= MIN_GENERATED_BYTES
        && has_digit(part)
        && !part.contains('_')
        && !has_secret_word(part)
        && looks_random(part);
    is_identifier(part) && !is_generated
}
