//! Text from files and from extensions.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;

use serde_json::value::RawValue;

use crate::document::Problem;

/// Reads a file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let resave = |problem: Problem| problem.with_hint("save the file as UTF-8");
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = body.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        text.filter(|_| odd.is_empty()).ok_or_else(|| resave(Problem::new("broken UTF-16 text")))
    };
    match bytes {
        [0xFF, 0xFE, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] | body => match str::from_utf8(body) {
            Ok(text) if text.contains('\0') => {
                Err(resave(Problem::new("the file holds NUL bytes, so it is not UTF-8 text")))
            }
            Ok(text) => Ok(text.to_owned()),
            Err(error) => {
                let line = line_at(body, error.valid_up_to());
                Err(resave(Problem::new("the text is not UTF-8").at_line(Some(line))))
            }
        },
    }
}

pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

/// Where an object in this valid JSON first has a key again. Parsers differ on which value wins.
pub fn repeated_json_key(json: &str) -> Option<usize> {
    let (mut objects, mut last_string, mut at) = (Vec::<HashSet<String>>::new(), "", 0);
    while let Some(byte) = json.as_bytes().get(at) {
        match byte {
            b'{' => objects.push(HashSet::new()),
            b'}' => drop(objects.pop()),
            b'"' => {
                let raw: &RawValue =
                    serde_json::Deserializer::from_str(&json[at..]).into_iter().next()?.ok()?;
                last_string = raw.get();
                at += last_string.len() - 1;
            }
            b':' => {
                let key =
                    serde_json::from_str(last_string).unwrap_or_else(|_| last_string.to_owned());
                if objects.last_mut().is_some_and(|keys| !keys.insert(key)) {
                    return Some(at);
                }
            }
            _ => {}
        }
        at += 1;
    }
    None
}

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
    fn encodings_that_editors_use_read_alike() {
        let utf16: Vec<u8> = "\u{FEFF}é = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é = 1".as_bytes(), "\u{FEFF}é = 1".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).unwrap(), "é = 1");
        }
        assert_eq!(decode(b"a\ncaf\xE9").unwrap_err().line, Some(2));
    }

    #[test]
    fn escapes_stay_text() {
        assert_eq!(one_line("a\x1b[2J\n\u{202E}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(lines("a\r\nb\tc\rd"), "a\r\nb\tc\\rd");
    }
}
