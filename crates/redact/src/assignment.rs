//! Secrets that only their name gives away: `password=…`, `"api_key": "…"`.
//!
//! Source code is full of such names, so a value is masked only where it reads as a literal.

use std::ops::Range;

use crate::rules::{run_end, spans_at_start};
use crate::span::Span;

/// The endings of the names below, as they are commonly capitalised.
pub(crate) const TRIGGERS: &[&str] = &[
    "assword", "ASSWORD", "asswd", "ASSWD", "pwd", "Pwd", "_PWD", "_PASS", "ecret", "ECRET",
    "oken", "OKEN", "_key", "-key", "_KEY", "Key", "pikey", "PIKEY",
];

const SHORTEST_VALUE: usize = 6;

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
    let keys = [
        "secret",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "encryptionkey",
        "accountkey",
        "secretkeybase",
    ];
    // Not every token: one that marks a place in a list is no secret, and the caller needs it back.
    let marks_a_place = [
        "page", "next", "sync", "continu", "cursor", "progress", "resum", "pagina", "idempot",
        "start",
    ];
    if ends_with(&["password", "passwd", "pwd"]) || is_variable && name.ends_with("_PASS") {
        Some(Kind::Password)
    } else if ends_with(&keys) || is_variable && name.ends_with("_KEY") && !plain.contains("public")
    {
        Some(Kind::Key)
    } else {
        (ends_with(&["token"]) && !marks_a_place.iter().any(|mark| plain.contains(mark)))
            .then_some(Kind::Key)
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
        || !locates_one && words.iter().any(|word| ["SECRET", "PASSWORD", "WEBHOOK"].contains(word))
        || last == "PWD" && words.len() > 1
}

/// The values of arguments such as `--api-key VALUE` and `--token=VALUE`.
pub fn secrets_among(args: &[String]) -> impl Iterator<Item = &str> {
    args.iter().enumerate().filter(|(_, word)| word.starts_with('-')).filter_map(|(at, word)| {
        let (flag, attached) =
            word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let value = attached
            .or(args.get(at + 1).map(String::as_str))
            .filter(|value| !value.starts_with(['-', '/', '~', '{']));
        value.filter(|_| names_a_secret(flag))
    })
}

/// A value that points to a secret instead of being one.
pub(crate) fn is_reference(value: &str) -> bool {
    value.starts_with(['<', '{', '[', '*'])
        || value.strip_prefix('$').is_some_and(|name| {
            !name.contains(|c: char| c.is_ascii_digit()) || !name.contains(char::is_lowercase)
        })
        || ["${", "{{", "...", "…"].iter().any(|mark| value.contains(mark))
        || value.starts_with('%') && (value.len() == 2 || value.ends_with(['%', 's']))
}

pub(crate) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_constant =
        value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_reference(value)
        || is_constant
        || lower.starts_with("your")
        || ["xxxx", "placeholder", "changeme", "redacted"].iter().any(|mark| lower.contains(mark))
}

pub(crate) fn looks_random(value: &str, shortest: usize) -> bool {
    value.len() >= shortest
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// The rule that masks `value`, given that it is a literal assigned to `name`.
pub(crate) fn rule_for(name: &str, value: &str) -> Option<&'static str> {
    let kind = (value.len() >= SHORTEST_VALUE).then(|| kind_of(name))??;
    let is_path =
        value.starts_with(['/', '~']) && value.matches('/').count() > 1 && value.len() < 40;
    if is_placeholder(value) || value.contains(char::is_whitespace) || value.contains("://") {
        return None;
    }
    if let Some(span) = spans_at_start(value).filter(|span| span.range.end == value.len()) {
        return Some(span.rule);
    }
    let is_uuid = value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let (lower, has_digit) =
        (value.to_ascii_lowercase(), value.contains(|c: char| c.is_ascii_digit()));
    let words = [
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
    // A form's label in any language is one capitalised word.
    let is_capitalised = value
        .chars()
        .enumerate()
        .all(|(at, c)| if at == 0 { c.is_uppercase() } else { c.is_lowercase() });
    let is_label =
        !has_digit && lower.contains("password") || is_capitalised || words.contains(&&*lower);
    let is_number = value.parse::<f64>().is_ok()
        || value.starts_with("0x") && name.eq_ignore_ascii_case("token");
    let is_directory = name.to_ascii_lowercase().ends_with("pwd") && value.contains(['/', '\\']);
    let is_resource_name = value
        .split('-')
        .filter(|word| word.len() > 1 && word.chars().all(|c| c.is_ascii_lowercase()))
        .count()
        > 1
        && !is_uuid;
    match kind {
        _ if is_path || is_directory || is_number => None,
        Kind::Password => (!is_label).then_some("password"),
        Kind::Key
            if is_uuid && name.eq_ignore_ascii_case("token")
                || is_resource_name && value == lower =>
        {
            None
        }
        Kind::Key => looks_random(value, 16).then_some("generic_api_key"),
    }
}

pub(crate) fn after_name(text: &str, trigger: Range<usize>) -> Option<Span> {
    // One trigger can hide a longer one that it overlaps, as `_PASS` hides `ASSWORD`.
    let more = text[trigger.end..]
        .bytes()
        .take(12)
        .take_while(|c| c.is_ascii_alphabetic() || *c == b'_')
        .count();
    let trigger = trigger.start..trigger.end + more;
    let after = &text[trigger.end..];
    let after = after
        .strip_prefix("\\\"")
        .or(after.strip_prefix(['"', '\'']))
        .unwrap_or(after)
        .trim_start_matches([' ', '\t']);
    let rest = ["=>", ":=", "=", ":"].iter().find_map(|sign| after.strip_prefix(sign))?;
    let in_name = |c: &u8| c.is_ascii_alphanumeric() || b"_-".contains(c);
    let lead = text.as_bytes()[..trigger.start].iter().rev().take(64).take_while(|c| in_name(c));
    let name = &text[trigger.start - lead.count()..trigger.end];

    let value = rest.trim_start_matches([' ', '\t']);
    let start = text.len() - value.len();
    let range = match value.chars().next()? {
        quote @ ('"' | '\'') => {
            let length = value.bytes().skip(1).take(4096).position(|c| c == quote as u8)?;
            start + 1..start + 1 + length
        }
        // JSON inside a string.
        '\\' if value.starts_with("\\\"") => {
            start + 2..start + 2 + value.bytes().skip(2).take(4096).position(|c| c == b'\\')?
        }
        '=' => return None,
        _ => {
            let is_tight = after.starts_with('=') && start == trigger.end + 1;
            let is_variable = is_tight && !name.contains(char::is_lowercase);
            // An env file's value runs to the end of its word, whatever it holds.
            let range = start
                ..run_end(
                    text,
                    start,
                    if is_variable { b"_-+/=.!@#$%^*~&()?:" } else { b"_-+/=.!@#$%^*~" },
                );
            let starts_line = text[..trigger.end - name.len()]
                .chars()
                .next_back()
                .is_none_or(char::is_whitespace);
            (is_variable
                && starts_line
                && !text[range.clone()].ends_with("()")
                && !text[range.clone()].contains(".env")
                && text[range.end..].chars().next().is_none_or(char::is_whitespace)
                || is_bare_literal(text, range.clone(), is_tight, after.starts_with(':')))
            .then_some(range)?
        }
    };
    Some(Span { rule: rule_for(name, &text[range.clone()])?, range })
}

/// Tells a value in an env, INI or YAML file from a variable or a type in source code.
fn is_bare_literal(text: &str, value: Range<usize>, is_tight: bool, is_yaml: bool) -> bool {
    let next = text[value.end..].chars().next();
    let rest = text[value.end..].trim_start_matches([' ', '\t']);
    let ends_line = rest.is_empty() || rest.starts_with(['\n', '\r', '#']);
    let ends_setting = is_tight && next.is_some_and(|c| " \t&;\"'".contains(c));
    let value = &text[value];
    let is_generated = value.len() >= 24
        && value.bytes().filter(u8::is_ascii_digit).count() >= 3
        && !value.contains('.');
    if is_generated && next != Some('(') {
        return true;
    }
    if !ends_line && !ends_setting {
        return false;
    }
    let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_code = value.to_ascii_lowercase().contains("password")
        && (!is_tight || value.contains('.'))
        || is_name
            && match (value.contains(['_', '.']), has_digit) {
                (true, _) => !is_tight || !has_digit,
                (false, true) => false,
                (false, false) => {
                    let words = ["string", "boolean", "number", "undefined", "secret", "required"];
                    let is_word = value.chars().all(|c| c.is_ascii_lowercase());
                    words.contains(&value) || !(is_tight || is_yaml && is_word)
                }
            };
    !is_code && !value.starts_with(['*', '!', '@'])
}
