//! Tells a value that may be a secret from text that only stands in for a secret.

/// Whether the value refers to a secret that is elsewhere, as `${TOKEN}`, `<token>` and `%s` do.
pub(crate) fn is_reference(value: &str) -> bool {
    value.starts_with(['<', '{', '[', '*'])
        || is_shell_variable(value)
        || ["${", "{{", "...", "…"].iter().any(|mark| value.contains(mark))
        || is_percent_placeholder(value)
}

/// Whether the value reads as `$NAME`. With both digits and small letters it reads as a password.
fn is_shell_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else { return false };
    !has_digit(name) || !name.contains(char::is_lowercase)
}

/// Whether the value is like `%s`, `%(name)s` or `%NAME%`.
fn is_percent_placeholder(value: &str) -> bool {
    value.starts_with('%') && (value.len() == 2 || value.ends_with(['%', 's']))
}

/// Whether the value is a reference, or a sample such as `YOUR_API_KEY` or `changeme`.
pub(crate) fn is_placeholder(value: &str) -> bool {
    is_reference(value) || is_constant_name(value) || is_sample(value)
}

fn is_constant_name(value: &str) -> bool {
    value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

fn is_sample(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    lower.starts_with("your")
        || ["xxxx", "placeholder", "changeme", "redacted"].iter().any(|mark| lower.contains(mark))
}

/// Whether the value is long enough, and mixes letters and digits as a generated key does.
pub(crate) fn looks_random(value: &str, min_bytes: usize) -> bool {
    value.len() >= min_bytes
        && has_digit(value)
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}
