//! Secrets that only their name gives away: `password=…`, `"api_key": "…"`.
//!
//! Source code is full of such names, so a value is masked only where it reads as a literal.

use std::ops::Range;

use crate::names::{SecretKind, kind_of_secret};
use crate::span::Span;
use crate::tokens::rule_of_token;
use crate::values::{has_digit, is_placeholder, looks_random};
use crate::words::run_end;

const MIN_VALUE_BYTES: usize = 6;
const MIN_KEY_BYTES: usize = 16;
const MAX_QUOTED_VALUE_BYTES: usize = 4096;
const MAX_NAME_BYTES_BEFORE_TRIGGER: usize = 64;
const MAX_NAME_BYTES_AFTER_TRIGGER: usize = 12;

const BLANKS: [char; 2] = [' ', '\t'];
/// The signs between a name and its value. `=>` and `:=` must be tried before `=` and `:`.
const SIGNS: [&str; 4] = ["=>", ":=", "=", ":"];
/// What an unquoted value may hold besides letters and digits.
const VALUE_SYMBOLS: &[u8] = b"_-+/=.!@#$%^*~";
/// The same for a variable in an env file, whose value may hold what would be syntax elsewhere.
const VARIABLE_VALUE_SYMBOLS: &[u8] = b"_-+/=.!@#$%^*~&()?:";

/// What a schema or an error message has after `"password":`.
const DESCRIPTIVE_WORDS: &[&str] = &[
    "string",
    "required",
    "optional",
    "incorrect",
    "invalid",
    "missing",
    "hidden",
    "masked",
    "undefined",
    "boolean",
];
/// What a type's declaration has after `password:`.
const TYPE_WORDS: &[&str] = &["string", "boolean", "number", "undefined", "secret", "required"];

/// How a name is joined to its value, which hints at the kind of file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// `name=value`, as in an env file or a connection string.
    TightEquals,
    /// `name: value` or `name := value`, as in YAML and in source code.
    Colon,
    /// `name = value` or `name => value`, which is usually source code.
    SpacedEquals,
}

/// A name and a sign that were found in a text.
struct Assignment<'a> {
    text: &'a str,
    name: Range<usize>,
    syntax: Syntax,
    value_start: usize,
}

/// Finds the secret that is assigned to a name, given the place of a trigger in the name.
pub(crate) fn value_after_name(text: &str, trigger: Range<usize>) -> Option<Span> {
    let assignment = Assignment::around(text, trigger)?;
    let range = assignment.literal_value()?;
    let rule = rule_for(assignment.name(), &text[range.clone()])?;
    Some(Span { range, rule })
}

impl<'a> Assignment<'a> {
    /// Returns `None` unless a sign follows the name that holds the trigger.
    fn around(text: &'a str, trigger: Range<usize>) -> Option<Self> {
        let name_end = name_end(text, trigger.end);
        let from_sign = without_closing_quote(&text[name_end..]).trim_start_matches(BLANKS);
        let after_sign = SIGNS.iter().find_map(|sign| from_sign.strip_prefix(sign))?;
        let value_start = text.len() - after_sign.trim_start_matches(BLANKS).len();
        let syntax = if from_sign.starts_with(':') {
            Syntax::Colon
        } else if value_start == name_end + "=".len() {
            Syntax::TightEquals
        } else {
            Syntax::SpacedEquals
        };
        Some(Self { text, name: name_start(text, trigger.start)..name_end, syntax, value_start })
    }

    fn name(&self) -> &'a str {
        &self.text[self.name.clone()]
    }

    /// Finds the value, without any quotes. Returns `None` if the value is not a literal.
    fn literal_value(&self) -> Option<Range<usize>> {
        match self.text.as_bytes()[self.value_start..] {
            [quote @ (b'"' | b'\''), ..] => self.quoted_value(self.value_start + 1, quote),
            // JSON that is itself inside a string has its quotes escaped.
            [b'\\', b'"', ..] => self.quoted_value(self.value_start + 2, b'\\'),
            // A second `=` makes this a comparison.
            [b'=', ..] | [] => None,
            _ => self.unquoted_value(),
        }
    }

    fn quoted_value(&self, start: usize, terminator: u8) -> Option<Range<usize>> {
        let mut bytes = self.text[start..].bytes().take(MAX_QUOTED_VALUE_BYTES);
        let length = bytes.position(|c| c == terminator)?;
        Some(start..start + length)
    }

    fn unquoted_value(&self) -> Option<Range<usize>> {
        let is_variable =
            self.syntax == Syntax::TightEquals && !self.name().contains(char::is_lowercase);
        let symbols = if is_variable { VARIABLE_VALUE_SYMBOLS } else { VALUE_SYMBOLS };
        let range = self.value_start..run_end(self.text, self.value_start, symbols);
        let value = &self.text[range.clone()];
        let after_value = &self.text[range.end..];
        if is_variable && self.is_env_setting(value, after_value) {
            return Some(range);
        }
        self.is_setting_value(value, after_value).then_some(range)
    }

    /// Whether `NAME=value` is a word by itself, as in an env file, and the value is neither a call
    /// nor a lookup such as `process.env.NAME`.
    fn is_env_setting(&self, value: &str, after_value: &str) -> bool {
        let previous = self.text[..self.name.start].chars().next_back();
        let next = after_value.chars().next();
        let stands_alone =
            previous.is_none_or(char::is_whitespace) && next.is_none_or(char::is_whitespace);
        stands_alone && !value.ends_with("()") && !value.contains(".env")
    }

    /// Tells an unquoted value in an env, INI or YAML file from a variable or a type in source
    /// code.
    fn is_setting_value(&self, value: &str, after_value: &str) -> bool {
        let is_called = after_value.starts_with('(');
        if looks_generated(value) && !is_called {
            return true;
        }
        // YAML starts an alias with `*` and a tag with `!`, and Ruby a field with `@`.
        let has_sigil = value.starts_with(['*', '!', '@']);
        self.setting_ends_at(after_value) && !has_sigil && !self.reads_as_code(value)
    }

    /// Whether the value is followed by the end of the line or, after a tight `=`, by a separator.
    fn setting_ends_at(&self, after_value: &str) -> bool {
        if self.syntax == Syntax::TightEquals
            && after_value.starts_with([' ', '\t', '&', ';', '"', '\''])
        {
            return true;
        }
        let rest = after_value.trim_start_matches(BLANKS);
        rest.is_empty() || rest.starts_with(['\n', '\r', '#'])
    }

    /// Whether the value is more likely the name of a variable, a field or a type.
    fn reads_as_code(&self, value: &str) -> bool {
        let is_tight = self.syntax == Syntax::TightEquals;
        let mentions_password = value.to_ascii_lowercase().contains("password");
        if mentions_password && (!is_tight || value.contains('.')) {
            return true;
        }
        let is_identifier = value.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
        if !is_identifier {
            return false;
        }
        let has_several_words = value.contains(['_', '.']);
        if has_digit(value) {
            return has_several_words && !is_tight;
        }
        if has_several_words || TYPE_WORDS.contains(&value) {
            return true;
        }
        // What is left is one word of letters.
        match self.syntax {
            Syntax::TightEquals => false,
            // With a capital the word is likely a type, as in `token: AccessToken`.
            Syntax::Colon => value.contains(|c: char| c.is_ascii_uppercase()),
            Syntax::SpacedEquals => true,
        }
    }
}

fn name_start(text: &str, trigger_start: usize) -> usize {
    let before = text[..trigger_start].bytes().rev().take(MAX_NAME_BYTES_BEFORE_TRIGGER);
    trigger_start - before.take_while(|c| c.is_ascii_alphanumeric() || b"_-".contains(c)).count()
}

/// Finds the end of the name, which may go on after the trigger. In `DB_PASSWORD` the search finds
/// `_PASS`, and so misses `ASSWORD`, which overlaps it.
fn name_end(text: &str, trigger_end: usize) -> usize {
    let after = text[trigger_end..].bytes().take(MAX_NAME_BYTES_AFTER_TRIGGER);
    trigger_end + after.take_while(|c| c.is_ascii_alphabetic() || *c == b'_').count()
}

fn without_closing_quote(after_name: &str) -> &str {
    after_name.strip_prefix("\\\"").or(after_name.strip_prefix(['"', '\''])).unwrap_or(after_name)
}

/// Whether the value is too long, and has too many digits, to be an identifier.
fn looks_generated(value: &str) -> bool {
    value.len() >= 24
        && value.bytes().filter(u8::is_ascii_digit).count() >= 3
        && !value.contains('.')
}

/// Returns the rule that masks `value`, given that the value is a literal assigned to `name`.
pub(crate) fn rule_for(name: &str, value: &str) -> Option<&'static str> {
    if value.len() < MIN_VALUE_BYTES {
        return None;
    }
    let kind = kind_of_secret(name)?;
    if is_placeholder(value) || value.contains(char::is_whitespace) || value.contains("://") {
        return None;
    }
    if let Some(rule) = rule_of_token(value) {
        return Some(rule);
    }
    if is_path(name, value) || is_number(name, value) {
        return None;
    }
    match kind {
        SecretKind::Password => (!is_label(value)).then_some("password"),
        SecretKind::Key => {
            let is_key = looks_random(value, MIN_KEY_BYTES) && !is_resource_id(name, value);
            is_key.then_some("generic_api_key")
        }
    }
}

fn is_path(name: &str, value: &str) -> bool {
    // A longer value with slashes may be base64.
    let is_short_path =
        value.starts_with(['/', '~']) && value.matches('/').count() > 1 && value.len() < 40;
    let is_working_directory =
        value.contains(['/', '\\']) && name.to_ascii_lowercase().ends_with("pwd");
    is_short_path || is_working_directory
}

fn is_number(name: &str, value: &str) -> bool {
    // A blockchain's token is named by its address, which is public.
    let is_token_address = value.starts_with("0x") && name.eq_ignore_ascii_case("token");
    is_token_address || value.parse::<f64>().is_ok()
}

/// Whether the value is a form's label or a description, rather than a password.
fn is_label(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let mentions_password = !has_digit(value) && lower.contains("password");
    // The label of a password's field is one capitalised word in many languages.
    mentions_password || is_capitalised_word(value) || DESCRIPTIVE_WORDS.contains(&lower.as_str())
}

fn is_capitalised_word(value: &str) -> bool {
    let mut chars = value.chars();
    chars.next().is_some_and(char::is_uppercase) && chars.all(char::is_lowercase)
}

/// Whether the value identifies something, as `postgres-credentials-v2` does, and is not a key.
fn is_resource_id(name: &str, value: &str) -> bool {
    let is_uuid = value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    if is_uuid {
        // Some services' keys are UUIDs, but under the bare name `token` a UUID is usually an id.
        return name.eq_ignore_ascii_case("token");
    }
    let is_word = |part: &&str| part.len() > 1 && part.chars().all(|c| c.is_ascii_lowercase());
    value.split('-').filter(is_word).count() > 1
        && !value.contains(|c: char| c.is_ascii_uppercase())
}
