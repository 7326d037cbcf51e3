//! Finds a secret in the text of a client's file, however the file spells it. Nothing here does any
//! I/O.

use std::ops::Range;

use memchr::memmem;

/// A shorter secret would be found everywhere.
const MIN_BYTES: usize = 4;
/// A shorter secret counts only where it is a word of its own.
const MIN_BYTES_INSIDE_A_WORD: usize = 8;
/// A string's own escapes, and those of a command line, a JSON text or an address inside it.
const MAX_LAYERS: usize = 3;

/// Returns where the secrets are in `text`, in order and without overlaps.
pub(super) fn find_secrets(text: &str, secrets: &[&str]) -> Vec<Range<usize>> {
    let mut places = find_in_layers(text.as_bytes(), secrets, MAX_LAYERS);
    places.retain(|place| text.get(place.clone()).is_some());
    places.sort_by_key(|place| place.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for place in places {
        match joined.last_mut() {
            Some(last) if place.start < last.end => last.end = last.end.max(place.end),
            _ => joined.push(place),
        }
    }
    joined
}

fn find_in_layers(text: &[u8], secrets: &[&str], layers: usize) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    for secret in secrets.iter().filter(|secret| secret.len() >= MIN_BYTES) {
        for start in memmem::find_iter(text, secret) {
            let place = start..start + secret.len();
            if secret.len() >= MIN_BYTES_INSIDE_A_WORD || is_whole_word(text, &place) {
                places.push(place);
            }
        }
    }
    if layers == 0 {
        return places;
    }
    // The two kinds are undone apart, since a secret may itself look like the other kind.
    for sign in [b'\\', b'%', b'\r'] {
        let unescaped = Unescaped::of(text, sign);
        if !unescaped.anchors.is_empty() {
            for place in find_in_layers(&unescaped.text, secrets, layers - 1) {
                places.push(unescaped.source_of(place.start)..unescaped.source_of(place.end));
            }
        }
    }
    places
}

fn is_whole_word(text: &[u8], place: &Range<usize>) -> bool {
    let neighbours = [text[..place.start].last(), text.get(place.end)];
    !neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric)
}

/// A text with one kind of escape undone.
struct Unescaped {
    text: Vec<u8>,
    /// The end of each escape: its offset in `text`, and its offset in the source.
    anchors: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `sign` is the byte that the escapes start with.
    fn of(source: &[u8], sign: u8) -> Self {
        let mut unescaped = Self { text: Vec::new(), anchors: Vec::new() };
        let mut copied = 0;
        for start in memchr::memchr_iter(sign, source) {
            if start >= copied
                && let Some((meaning, length)) = read_escape(&source[start..])
            {
                unescaped.text.extend_from_slice(&source[copied..start]);
                unescaped.text.extend(meaning);
                copied = start + length;
                unescaped.anchors.push((unescaped.text.len(), copied));
            }
        }
        unescaped.text.extend_from_slice(&source[copied..]);
        unescaped
    }

    fn source_of(&self, offset: usize) -> usize {
        let passed = self.anchors.partition_point(|(anchor, _)| *anchor <= offset);
        let (anchor, source) = self.anchors[..passed].last().unwrap_or(&(0, 0));
        source + (offset - anchor)
    }
}

/// Returns what the escape at the start of `text` stands for, and its length.
fn read_escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let character = |code, length| Some((char::from_u32(code)?.to_string().into_bytes(), length));
    match text {
        [b'%', digits @ ..] => Some((vec![hex(digits, 2)? as u8], 3)),
        // A TOML string of several lines has the file's line ends.
        [b'\r', b'\n', ..] => Some((vec![b'\n'], 2)),
        [b'\\', b'x', digits @ ..] => character(hex(digits, 2)?, 4),
        [b'\\', b'U', digits @ ..] => character(hex(digits, 8)?, 10),
        [b'\\', b'u', digits @ ..] => match (hex(digits, 4)?, &digits[4..]) {
            (high @ 0xD800..0xDC00, [b'\\', b'u', low @ ..]) => {
                let pair = [high as u16, hex(low, 4)? as u16];
                Some((String::from_utf16(&pair).ok()?.into_bytes(), 12))
            }
            (code, _) => character(code, 6),
        },
        // In TOML, a backslash at the end of a line takes the white space after it away.
        [b'\\', b'\r' | b'\n', ..] => {
            Some((Vec::new(), text.len() - text[1..].trim_ascii_start().len()))
        }
        [b'\\', b'n', ..] => Some((vec![b'\n'], 2)),
        [b'\\', b'r', ..] => Some((vec![b'\r'], 2)),
        [b'\\', b't', ..] => Some((vec![b'\t'], 2)),
        [b'\\', other, ..] if other.is_ascii_punctuation() || *other == b' ' => {
            Some((vec![*other], 2))
        }
        _ => None,
    }
}

fn hex(text: &[u8], digits: usize) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(text.get(..digits)?).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::find_secrets;

    fn found<'a>(text: &'a str, secret: &str) -> Vec<&'a str> {
        find_secrets(text, &[secret]).into_iter().map(|place| &text[place]).collect()
    }

    #[test]
    fn a_secret_is_found_in_each_of_its_spellings() {
        for (secret, spelling) in [
            ("walnut-7731", "walnut-7731"),
            ("wal/nut\"7731", r#"wal\/nut\"7731"#),
            ("wålnut-🌰-7731", r"w\u00e5lnut-\ud83c\udf30-7731"),
            ("wålnut-🌰-7731", r"w\xE5lnut-\U0001F330-7731"),
            ("walnut-7731", r"\u0077alnut-773\u0031"),
            ("wal\"nut-7731", r#"wal\\\"nut-7731"#),
            ("wal nut-7731", r"wal\\ nut-7731"),
            ("wål@nut/7731", r"w%C3%A5l%40nut\/7731"),
            ("wal%40nut/7731", r"wal%40nut\/7731"),
            ("walnut\n7731", r"walnut\n7731"),
            ("walnut\n7731", "walnut\r\n7731"),
            ("walnut-7731", "walnut-\\\r\n    7731"),
        ] {
            let text = format!(r#"{{"a": "é\n50%", "b": "{spelling}", "c": "\"{spelling}\u"#);
            assert_eq!(found(&text, secret), [spelling; 2], "{text}");
        }
    }

    #[test]
    fn a_short_secret_is_found_only_as_a_word() {
        assert_eq!(found("pin=7731 port=17731", "7731").len(), 1);
        assert!(found("a b c", "b").is_empty());
    }
}
