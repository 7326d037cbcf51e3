//! Secrets that only their name gives away: `password=…`, `"api_key": "…"`.
//!
//! Source code is full of such names, so a value is masked only where it reads as a literal.

use std::ops::Range;

use super::Span;
use super::rules::{run_end, spans_at_start};

/// The endings of the names below, as they are commonly capitalised.
pub(super) const TRIGGERS: &[&str] = &[
    "assword", "ASSWORD", "asswd", "ASSWD", "pwd", "Pwd", "_PWD", "_PASS", "ecret", "ECRET",
    "oken", "OKEN", "_key", "-key", "_KEY", "Key", "pikey", "PIKEY",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Chosen by a person, so it can look like any word.
    Password,
    /// Generated, so it looks random.
    Key,
}

fn kind_of(name: &str) -> Option<Kind> {
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
    let plain = name.to_ascii_lowercase().replace(['_', '-'], "");
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| plain.ends_with(ending));
    let keys = ["secret", "apikey", "accesskey", "secretkey", "privatekey"];
    // Not every token: a page's token is no secret, and the caller needs it back.
    let tokens =
        ["accesstoken", "authtoken", "apitoken", "refreshtoken", "bottoken", "secrettoken"];
    if ends_with(&["password", "passwd", "pwd"]) || is_variable && name.ends_with("_PASS") {
        Some(Kind::Password)
    } else if ends_with(&keys) || ends_with(&tokens) || plain == "token" {
        Some(Kind::Key)
    } else {
        (is_variable && ends_with(&["token"]) && !plain.contains("page")).then_some(Kind::Key)
    }
}

/// Whether a variable or header of this name is likely to hold a secret.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    let last = words.last().copied().unwrap_or_default();
    let endings = [
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "CREDENTIALS",
        "AUTHORIZATION",
        "COOKIE",
        "APIKEY",
    ];
    let locates_one = ["FILE", "PATH", "DIR", "NAME", "ID"].contains(&last);
    endings.iter().any(|ending| last.ends_with(ending))
        || ["KEY", "PASS", "PAT", "AUTH", "DSN"].contains(&last)
        || !locates_one && words.iter().any(|word| ["SECRET", "PASSWORD"].contains(word))
}

/// A value that points to a secret instead of being one.
pub(super) fn is_reference(value: &str) -> bool {
    value.starts_with(['$', '<', '{', '[', '*'])
        || ["${", "{{", "...", "…"].iter().any(|mark| value.contains(mark))
        || value.starts_with('%') && (value.len() == 2 || value.ends_with(['%', 's']))
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_constant =
        value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_reference(value)
        || is_constant
        || lower.starts_with("your")
        || ["xxxx", "placeholder", "changeme", "redacted"].iter().any(|mark| lower.contains(mark))
}

pub(super) fn looks_random(value: &str, shortest: usize) -> bool {
    value.len() >= shortest
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// The rule that masks `value`, given that it is a literal assigned to `name`.
pub(super) fn rule_for(name: &str, value: &str) -> Option<&'static str> {
    let kind = kind_of(name)?;
    let is_path =
        value.starts_with(['/', '~']) && value.matches('/').count() > 1 && value.len() < 40;
    if is_placeholder(value) || value.contains(char::is_whitespace) || value.contains("://") {
        return None;
    }
    if let Some(span) = spans_at_start(value).filter(|span| span.range.end == value.len()) {
        return Some(span.rule);
    }
    let is_uuid = value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_label = !value.contains(|c: char| c.is_ascii_digit())
        && value.to_ascii_lowercase().contains("password");
    let is_number = value.parse::<f64>().is_ok();
    let is_directory = name.to_ascii_lowercase().ends_with("pwd") && value.starts_with('/');
    match kind {
        _ if is_path || is_directory || is_number => None,
        Kind::Password => (value.len() >= 6 && !is_label).then_some("password"),
        Kind::Key if is_uuid && name.eq_ignore_ascii_case("token") => None,
        Kind::Key => looks_random(value, 16).then_some("generic_api_key"),
    }
}

pub(super) fn after_name(text: &str, trigger: Range<usize>) -> Option<Span> {
    // One trigger can hide a longer one that it overlaps, as `_PASS` hides `ASSWORD`.
    let more = text[trigger.end..].bytes().take(8).take_while(u8::is_ascii_alphabetic).count();
    let trigger = trigger.start..trigger.end + more;
    let after = &text[trigger.end..];
    let after = after.strip_prefix(['"', '\'']).unwrap_or(after).trim_start_matches([' ', '\t']);
    let rest = after.strip_prefix(['=', ':'])?;
    let in_name = |c: &u8| c.is_ascii_alphanumeric() || b"_-".contains(c);
    let lead = text.as_bytes()[..trigger.start].iter().rev().take(64).take_while(|c| in_name(c));
    let name = &text[trigger.start - lead.count()..trigger.end];
    kind_of(name)?;

    let value = rest.trim_start_matches([' ', '\t']);
    let start = text.len() - value.len();
    let range = match value.chars().next()? {
        quote @ ('"' | '\'') => {
            let length = value.bytes().skip(1).take(4096).position(|c| c == quote as u8)?;
            start + 1..start + 1 + length
        }
        '=' => return None,
        _ => {
            let range = start..run_end(text, start, b"_-+/=.!@#$%^*~");
            let is_tight = after.starts_with('=') && start == trigger.end + 1;
            is_bare_literal(text, range.clone(), is_tight, after.starts_with(':'))
                .then_some(range)?
        }
    };
    Some(Span { rule: rule_for(name, &text[range.clone()])?, range })
}

/// Tells a value in an env, INI or YAML file from a variable or a type in source code.
fn is_bare_literal(text: &str, value: Range<usize>, is_tight: bool, is_yaml: bool) -> bool {
    let next = text[value.end..].chars().next();
    let ends_line = next.is_none_or(|c| c == '\n' || c == '\r');
    let ends_setting = is_tight && next.is_some_and(|c| " \t&;\"'".contains(c));
    let value = &text[value];
    let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_code = is_name
        && match (value.contains(['_', '.']), has_digit) {
            (true, _) => !is_tight || !has_digit,
            (false, true) => false,
            (false, false) => {
                let words = ["string", "boolean", "number", "undefined", "secret", "required"];
                let is_word = value.chars().all(|c| c.is_ascii_lowercase());
                words.contains(&value) || !(is_tight || is_yaml && is_word)
            }
        };
    (ends_line || ends_setting) && !is_code && !value.starts_with(['*', '!', '@'])
}
