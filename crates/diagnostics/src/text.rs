//! Makes text from users and extensions safe to show in a terminal or a message.

use std::borrow::Cow;

/// Bounds the time that comparing a very long word takes.
const MAX_COMPARED_CHARS: usize = 128;
/// The Jaro-Winkler similarity, from 0 to 1, above which a word counts as a misspelling of another.
const MIN_SIMILARITY: f64 = 0.8;

/// Whether a character could move a terminal's cursor, reorder what it shows, or hide text.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
        || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}')
        || matches!(c, '\u{E0000}'..='\u{E007F}')
}

/// Escapes every unprintable character, so that the text fills one line of a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// Escapes every unprintable character except tabs and line ends.
pub fn lines(text: &str) -> Cow<'_, str> {
    escape(text, |rest| rest.starts_with(['\n', '\t']) || rest.starts_with("\r\n"))
}

/// Escapes unprintable characters. `keep` is given the text from such a character on, and returns
/// whether to leave that character as it is.
fn escape(text: &str, keep: impl Fn(&str) -> bool) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if is_unprintable(c) && !keep(&text[at..]) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// Cuts the text to at most `max_chars` characters, the last of which is then an ellipsis.
pub fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    let fits = text.chars().nth(max_chars).is_none();
    if fits {
        return text.into();
    }
    let mut shortened: String = text.chars().take(max_chars.saturating_sub(1)).collect();
    shortened.push('…');
    shortened.into()
}

/// Joins a command's words as a user would type them, with quotes only where a shell needs them.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(quote_if_needed).collect::<Vec<_>>().join(" ")
}

fn quote_if_needed(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:@=+,{}~%".contains(c);
    // A shell makes several words of `{a,b}` and `{1..3}`.
    let has_brace_expansion = word.contains('{') && (word.contains(',') || word.contains(".."));
    if !word.is_empty() && word.chars().all(is_plain) && !has_brace_expansion {
        return word.into();
    }
    // Quoting fails only for a word with a NUL, which no shell could pass on.
    shlex::try_quote(word).unwrap_or(word.into())
}

/// Finds the known word that `typed` was most likely meant to be.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(MAX_COMPARED_CHARS).collect();
    let (_, best) = known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&typed, word), word))
        .filter(|(similarity, _)| *similarity > MIN_SIMILARITY)
        .max_by(|(one, _), (other, _)| one.total_cmp(other))?;
    Some(best)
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
