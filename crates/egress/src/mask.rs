//! Hides keys in a stream. A mask is as long as what it hides, so no length or frame changes.

use std::rc::Rc;

use memchr::memmem;

#[derive(Clone, Default)]
pub(crate) struct Mask {
    spellings: Rc<[Vec<u8>]>,
    /// The end of the stream so far, if a key could be starting there.
    held: Vec<u8>,
}

impl Mask {
    pub(crate) fn new(spellings: impl Iterator<Item = Vec<u8>>) -> Self {
        Self { spellings: spellings.collect(), held: Vec::new() }
    }

    pub(crate) fn whole(&self, bytes: &mut [u8]) {
        let found = self.spellings.iter().flat_map(|spelling| {
            memmem::find_iter(bytes, spelling).map(|at| at..at + spelling.len())
        });
        found.collect::<Vec<_>>().into_iter().for_each(|span| bytes[span].fill(b'*'));
    }

    /// Returns all that can be passed on by now.
    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = [&self.held, chunk].concat();
        self.whole(&mut bytes);
        let begun = self.spellings.iter().filter_map(|spelling| {
            (1..spelling.len()).rev().find(|length| bytes.ends_with(&spelling[..*length]))
        });
        self.held = bytes.split_off(bytes.len() - begun.max().unwrap_or(0));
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
        Mask::new(key.spellings().into_iter())
    }

    #[test]
    fn a_finished_event_is_not_held_back() {
        assert_eq!(mask_for("sk-0123456789").feed(b"data: asks\n\n"), b"data: asks\n\n");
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
