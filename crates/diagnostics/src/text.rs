//! Makes text from users and extensions safe to show in a terminal or a message.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a character could move a terminal's cursor, reorder what it shows, or hide text.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
        || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}')
        || matches!(c, '\u{E0000}'..='\u{E007F}')
}

/// Text for one line of a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// Text for a terminal, with its tabs and line ends kept.
pub fn lines(text: &str) -> Cow<'_, str> {
    escape(text, |rest| rest.starts_with(['\n', '\t']) || rest.starts_with("\r\n"))
}

fn escape(text: &str, keep: impl Fn(&str) -> bool) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if is_unprintable(c) && !keep(&text[at..]) {
            let _ = write!(escaped, "{}", c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// At most `most` characters, ending in an ellipsis if any were dropped.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some(_) => (text.chars().take(most.saturating_sub(1)).collect::<String>() + "…").into(),
        None => text.into(),
    }
}

/// A command as a user would type it.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:@=+,{}~%".contains(c);
    // A shell makes several words of `{a,b}` and `{1..3}`.
    let expands = |word: &str| word.contains('{') && (word.contains(',') || word.contains(".."));
    let quoted = words.into_iter().map(|word| match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(plain) || expands(word) => quoted,
        _ => word.into(),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// The known word that `typed` was most likely meant to be.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(128).collect();
    let scored = known.into_iter().map(|word| (strsim::jaro_winkler(&typed, word), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_stay_text() {
        assert_eq!(one_line("a\x1b[2J\n\u{202E}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(lines("a\r\nb\tc\rd"), "a\r\nb\tc\\rd");
    }
}
