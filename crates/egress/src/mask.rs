//! Masks secrets in a stream. Each byte of a secret becomes `*`, so no length or frame changes.

use std::rc::Rc;

use memchr::memmem;

/// The secrets to mask, and the progress through one stream.
#[derive(Clone)]
pub(crate) struct Mask {
    patterns: Rc<[Pattern]>,
    /// The last bytes of the stream so far, while they could be the start of a secret.
    withheld: Vec<u8>,
}

impl Mask {
    pub(crate) fn new(secrets: impl Iterator<Item = String>) -> Self {
        let patterns = secrets.map(|secret| Pattern::new(&secret)).collect();
        Self { patterns, withheld: Vec::new() }
    }

    /// Masks each secret that `bytes` holds in full.
    pub(crate) fn apply(&self, bytes: &mut [u8]) {
        // Secrets may overlap, so all of them are found before any is overwritten.
        let mut spans = Vec::new();
        for pattern in self.patterns.iter() {
            for spelling in pattern.first_piece() {
                let finder = memmem::Finder::new(spelling);
                let mut position = 0;
                while let Some(offset) = finder.find(&bytes[position..]) {
                    let start = position + offset;
                    if let Some(length) = pattern.match_start_of(&bytes[start..]).length {
                        spans.push(start..start + length);
                    }
                    position = start + 1;
                }
            }
        }
        for span in spans {
            bytes[span].fill(b'*');
        }
    }

    /// Takes the stream's next chunk, and returns the masked bytes that can be passed on by now.
    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = [&self.withheld, chunk].concat();
        self.apply(&mut bytes);
        let starts = self.patterns.iter().filter_map(|pattern| pattern.find_partial_match(&bytes));
        let withheld_from = starts.min().unwrap_or(bytes.len());
        self.withheld = bytes.split_off(withheld_from);
        bytes
    }

    pub(crate) fn withheld_bytes(&self) -> usize {
        self.withheld.len()
    }

    /// Returns the bytes that are still withheld when the stream or a message ends.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.withheld)
    }
}

/// One secret, in all the ways that an encoder may write it.
///
/// Encoders differ in which characters they escape. So the secret is cut into pieces, and each
/// piece is matched separately. A run of letters and digits is a piece with one spelling, and any
/// other character is a piece with several spellings.
struct Pattern {
    /// The spellings of each piece.
    pieces: Vec<Vec<String>>,
    max_length: usize,
}

struct Match {
    /// The length of the longest complete match.
    length: Option<usize>,
    /// Whether the bytes end partway through a possible match.
    is_partial: bool,
}

impl Pattern {
    fn new(secret: &str) -> Self {
        let may_be_escaped = |character: char| !character.is_ascii_alphanumeric();
        let mut pieces = Vec::new();
        for part in secret.split_inclusive(may_be_escaped) {
            let word = part.trim_end_matches(may_be_escaped);
            if !word.is_empty() {
                pieces.push(vec![word.to_owned()]);
            }
            if let Some(character) = part[word.len()..].chars().next() {
                pieces.push(spellings(character));
            }
        }
        let max_length =
            pieces.iter().filter_map(|piece| piece.iter().map(String::len).max()).sum();
        Self { pieces, max_length }
    }

    fn first_piece(&self) -> &[String] {
        self.pieces.first().map_or(&[], Vec::as_slice)
    }

    fn match_start_of(&self, bytes: &[u8]) -> Match {
        // One spelling can be a prefix of another, as `%` is of `%25`, so the pieces so far can
        // end at several offsets.
        let mut ends = vec![0];
        let mut is_partial = false;
        for piece in &self.pieces {
            for start in std::mem::take(&mut ends) {
                let rest = &bytes[start..];
                for spelling in piece.iter().map(String::as_bytes) {
                    let end = start + spelling.len();
                    if !rest.starts_with(spelling) {
                        is_partial |= spelling.starts_with(rest);
                    } else if !ends.contains(&end) {
                        ends.push(end);
                    }
                }
            }
            if ends.is_empty() {
                break;
            }
        }
        Match { length: ends.into_iter().max(), is_partial }
    }

    /// The first offset in `bytes` at which a match starts that more bytes could complete.
    fn find_partial_match(&self, bytes: &[u8]) -> Option<usize> {
        let earliest = bytes.len().saturating_sub(self.max_length);
        (earliest..bytes.len()).find(|&start| {
            self.can_start_with(bytes[start]) && self.match_start_of(&bytes[start..]).is_partial
        })
    }

    fn can_start_with(&self, byte: u8) -> bool {
        self.first_piece().iter().any(|spelling| spelling.as_bytes()[0] == byte)
    }
}

/// The ways to write a character: as itself, escaped for a URL, and escaped for JSON.
fn spellings(character: char) -> Vec<String> {
    let plain = character.to_string();
    let in_url: String = plain.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let in_json: String = plain.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
    let mut spellings = vec![in_url.to_lowercase(), in_url, in_json.to_lowercase(), in_json, plain];
    match character {
        '"' | '\\' | '/' => spellings.push(format!("\\{character}")),
        ' ' => spellings.push("+".to_owned()),
        _ => {}
    }
    spellings
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use proptest::prelude::*;

    use super::*;
    use crate::key::Key;

    fn mask_for(value: &str) -> Mask {
        let key = Key::new("KEY", "a.test".parse().unwrap(), value.to_owned().into()).unwrap();
        Mask::new(key.encodings().into_iter())
    }

    #[test]
    fn a_finished_event_is_not_held_back() {
        assert_eq!(mask_for("sk-0123456789").feed(b"data: asks\n\n"), b"data: asks\n\n");
    }

    #[test]
    fn each_encoders_spelling_is_masked() {
        let value = "sk-Ab01/gh+kl??>>45=";
        for spelled in [
            "sk-Ab01/gh%2Bkl%3F%3F%3E%3E45%3D",
            "sk%2dAb01%2fgh%2bkl%3f%3f%3e%3e45%3d",
            r"sk-Ab01\/gh\u002Bkl??\u003e\u003e45=",
        ] {
            let mut mask = mask_for(value);
            let seen = Vec::from_iter(spelled.bytes().flat_map(|byte| mask.feed(&[byte])));
            assert_eq!(seen, b"*".repeat(spelled.len()), "{spelled}");
        }
        let url_safe = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(value);
        assert!(url_safe.contains('_'));
        assert!(mask_for(value).feed(url_safe.as_bytes()).starts_with(&[b'*'; 26]));
        assert_eq!(mask_for(value).feed(b"sk-Ab01/gh kl\n"), b"sk-Ab01/gh kl\n");
    }

    proptest! {
        #[test]
        fn no_cut_of_the_stream_lets_a_key_through(
            value in "[A-Z/+]{12,30}", user in "[a-z]{0,5}", size in 1..40usize,
        ) {
            let login = BASE64_STANDARD.encode(format!("{user}:{value}"));
            let text = format!("<{value}> {} Basic {login} end", value.replace('/', r"\/"));
            let mut mask = mask_for(&value);
            let chunks = text.as_bytes().chunks(size);
            let mut seen: Vec<u8> = chunks.flat_map(|part| mask.feed(part)).collect();
            seen.extend(mask.finish());
            let seen = String::from_utf8(seen).unwrap();
            prop_assert_eq!(seen.len(), text.len());
            prop_assert!(seen.ends_with(" end") && !seen.contains(&value[..8]), "{}", seen);
            prop_assert!(!seen.contains(&login[login.len() - 12..login.len() - 4]), "{}", seen);
        }
    }
}
