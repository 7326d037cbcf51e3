//! Hides keys in a stream. A mask is as long as what it hides, so no length or frame changes.

use std::rc::Rc;

use memchr::memmem;

#[derive(Clone, Default)]
pub(crate) struct Mask {
    texts: Rc<[Text]>,
    /// The end of the stream so far, if a key could be starting there.
    held: Vec<u8>,
}

/// A text in pieces, each with the ways to spell it. Encoders differ in which marks they escape.
struct Text {
    pieces: Vec<Vec<String>>,
    longest: usize,
}

#[derive(Default)]
struct Match {
    length: Option<usize>,
    /// More bytes could complete it.
    is_open: bool,
}

impl Text {
    fn new(text: String) -> Self {
        let is_mark = |letter: char| !letter.is_ascii_alphanumeric();
        let pieces = Vec::from_iter(text.split_inclusive(is_mark).flat_map(|part| {
            let word = part.trim_end_matches(is_mark);
            let mark = part[word.len()..].chars().next().map(spellings);
            (!word.is_empty()).then(|| vec![word.to_owned()]).into_iter().chain(mark)
        }));
        let longest = pieces.iter().filter_map(|piece| piece.iter().map(String::len).max()).sum();
        Self { pieces, longest }
    }

    fn first_piece(&self) -> &[String] {
        self.pieces.first().map_or(&[], Vec::as_slice)
    }

    fn at_start_of(&self, bytes: &[u8]) -> Match {
        let (mut ends, mut is_open) = (vec![0], false);
        for piece in &self.pieces {
            for at in std::mem::take(&mut ends) {
                for spelling in piece.iter().map(String::as_bytes) {
                    if !bytes[at..].starts_with(spelling) {
                        is_open |= spelling.starts_with(&bytes[at..]);
                    } else if !ends.contains(&(at + spelling.len())) {
                        ends.push(at + spelling.len());
                    }
                }
            }
            if ends.is_empty() {
                break;
            }
        }
        Match { length: ends.into_iter().max(), is_open }
    }
}

/// As itself, in a URL and in JSON.
fn spellings(mark: char) -> Vec<String> {
    let own = mark.to_string();
    let in_url: String = own.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let in_json: String = own.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
    let short = match mark {
        '"' | '\\' | '/' => Some(format!("\\{mark}")),
        ' ' => Some("+".to_owned()),
        _ => None,
    };
    [in_url.to_lowercase(), in_url, in_json.to_lowercase(), in_json, own]
        .into_iter()
        .chain(short)
        .collect()
}

impl Mask {
    pub(crate) fn new(texts: impl Iterator<Item = String>) -> Self {
        Self { texts: texts.map(Text::new).collect(), held: Vec::new() }
    }

    pub(crate) fn whole(&self, bytes: &mut [u8]) {
        let mut spans = Vec::new();
        for text in self.texts.iter() {
            for finder in text.first_piece().iter().map(memmem::Finder::new) {
                let mut from = 0;
                while let Some(at) = finder.find(&bytes[from..]).map(|at| from + at) {
                    spans.extend(text.at_start_of(&bytes[at..]).length.map(|n| at..at + n));
                    from = at + 1;
                }
            }
        }
        spans.into_iter().for_each(|span| bytes[span].fill(b'*'));
    }

    /// Returns all that can be passed on by now.
    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = [&self.held, chunk].concat();
        self.whole(&mut bytes);
        let begun = self.texts.iter().filter_map(|text| {
            let could_start = |at: &usize| {
                text.first_piece().iter().any(|spelling| spelling.as_bytes()[0] == bytes[*at])
            };
            let near_end = bytes.len().saturating_sub(text.longest)..bytes.len();
            near_end.filter(could_start).find(|at| text.at_start_of(&bytes[*at..]).is_open)
        });
        self.held = bytes.split_off(begun.min().unwrap_or(bytes.len()));
        bytes
    }

    pub(crate) fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use proptest::prelude::*;

    use super::*;
    use crate::Key;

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
            let mut seen: Vec<u8> = text.as_bytes().chunks(size).flat_map(|part| mask.feed(part)).collect();
            seen.extend(mask.finish());
            let seen = String::from_utf8(seen).unwrap();
            prop_assert_eq!(seen.len(), text.len());
            prop_assert!(seen.ends_with(" end") && !seen.contains(&value[..8]), "{}", seen);
            prop_assert!(!seen.contains(&login[login.len() - 12..login.len() - 4]), "{}", seen);
        }
    }
}
