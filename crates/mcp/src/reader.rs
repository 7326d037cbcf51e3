//! Checks JSON and gives its parts as raw text. `serde_json` can do that too, and is the tests'
//! yardstick, but it takes a step for each escape, and source code is full of them.

use std::borrow::Cow;

use crate::message::{DEEPEST_NESTING, Fault, string};

pub(crate) struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    /// `read` must take all of the text, but for whitespace.
    pub(crate) fn whole<T>(
        text: &'a str,
        read: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut reader = Self { text, at: 0, depth: 0 };
        let read = read(&mut reader)?;
        reader.next_token().map_or(Ok(read), |_| Err(Fault::NotJson))
    }

    pub(crate) fn value(&mut self) -> Result<&'a str, Fault> {
        let (first, start) = (self.next_token(), self.at);
        match first {
            Some(b'"') => self.string()?,
            Some(b'{') => self.items(b'}', |reader| reader.key().and_then(|_| reader.skip()))?,
            Some(b'[') => self.items(b']', Self::skip)?,
            Some(b't') => self.word("true")?,
            Some(b'f') => self.word("false")?,
            Some(b'n') => self.word("null")?,
            _ => self.number()?,
        }
        Ok(&self.text[start..self.at])
    }

    pub(crate) fn skip(&mut self) -> Result<(), Fault> {
        self.value().map(drop)
    }

    /// Reads an object, or `null`. `member` gets each key, and must read its value.
    pub(crate) fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match self.next_token() {
            Some(b'{') => self.items(b'}', |reader| {
                let key = string(reader.key()?).ok_or(Fault::Malformed("a key is no text"))?;
                member(reader, key)
            }),
            Some(b'n') => self.word("null"),
            _ => Err(Fault::Malformed("a member has the wrong type")),
        }
    }

    fn items(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.depth == DEEPEST_NESTING {
            return Err(Fault::TooDeep);
        }
        self.depth += 1;
        self.at += 1;
        if self.next_token() != Some(close) {
            item(self)?;
            while self.next_token() == Some(b',') {
                self.at += 1;
                item(self)?;
            }
        }
        self.depth -= 1;
        require(self.take(&[close]))
    }

    #[inline]
    fn key(&mut self) -> Result<&'a str, Fault> {
        require(self.next_token() == Some(b'"'))?;
        let start = self.at;
        self.string()?;
        let key = &self.text[start..self.at];
        require(self.next_token().is_some() && self.take(b":")).map(|()| key)
    }

    fn string(&mut self) -> Result<(), Fault> {
        let bytes = self.text.as_bytes();
        loop {
            self.at = next_notable(bytes, self.at + 1).ok_or(Fault::NotJson)?;
            let backslashes = bytes[..self.at].iter().rev().take_while(|c| **c == b'\\').count();
            match (backslashes % 2 == 1, &bytes[self.at..]) {
                (false, [b'"', ..]) => return self.word("\""),
                (false, [b' '..=u8::MAX, ..]) | (true, [b'"' | b'/' | b'b' | b'f' | b'r', ..]) => {}
                (true, [b'u', a, b, c, d, ..]) => {
                    require([a, b, c, d].into_iter().all(u8::is_ascii_hexdigit))?
                }
                _ => return Err(Fault::NotJson),
            }
        }
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.take(b"-");
        require(self.take(b"0") || self.digits())?;
        require(!self.take(b".") || self.digits())?;
        if self.take(b"eE") {
            self.take(b"+-");
            require(self.digits())?;
        }
        Ok(())
    }

    fn digits(&mut self) -> bool {
        let count = self.rest().iter().take_while(|c| c.is_ascii_digit()).count();
        self.at += count;
        count > 0
    }

    fn word(&mut self, word: &str) -> Result<(), Fault> {
        require(self.rest().starts_with(word.as_bytes())).map(|()| self.at += word.len())
    }

    fn take(&mut self, one_of: &[u8]) -> bool {
        let is_next = self.rest().first().is_some_and(|next| one_of.iter().any(|c| c == next));
        self.at += usize::from(is_next);
        is_next
    }

    /// Passes whitespace, and shows what follows.
    fn next_token(&mut self) -> Option<u8> {
        loop {
            match self.rest().first()? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                next => return Some(*next),
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }
}

fn require(holds: bool) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::NotJson) }
}

/// False for the last of three bytes in a string only if it is valid and does not end the string,
/// however many backslashes come earlier. It has no branch, so that the compiler can vectorise it.
#[inline(always)]
fn is_notable(first: u8, second: u8, last: u8) -> bool {
    let is_escaped_quote = (last == b'"') & (first != b'\\');
    let is_usual = (last == b'n') | (last == b't') | (last == b'\\') | is_escaped_quote;
    (last < b' ') | (second == b'\\') & !is_usual | (second != b'\\') & (last == b'"')
}

#[inline]
fn next_notable(bytes: &[u8], mut at: usize) -> Option<usize> {
    const BLOCK: usize = 16;
    let window = |at: usize| bytes.get(at.checked_sub(2)?..)?.first_chunk::<{ BLOCK + 2 }>();
    while let Some(w) = window(at) {
        let flags: [u8; BLOCK] =
            std::array::from_fn(|i| u8::from(is_notable(w[i], w[i + 1], w[i + 2])));
        match u128::from_le_bytes(flags) {
            0 => at = past_blocks(bytes, at + BLOCK),
            flags => return Some(at + flags.trailing_zeros() as usize / 8),
        }
    }
    (at..bytes.len()).find(|&at| is_notable(bytes[at.saturating_sub(2)], bytes[at - 1], bytes[at]))
}

/// Passes whole blocks that hold nothing notable, and fastest those with no escape.
fn past_blocks(bytes: &[u8], mut at: usize) -> usize {
    const BLOCK: usize = 64;
    while let Some(w) = bytes[at - 2..].first_chunk::<{ BLOCK + 2 }>() {
        let is_special = |c: u8| (c < b' ') | (c == b'"') | (c == b'\\');
        let is_plain = w[1] != b'\\' && !w[2..].iter().fold(false, |any, c| any | is_special(*c));
        if !is_plain && (0..BLOCK).fold(false, |any, i| any | is_notable(w[i], w[i + 1], w[i + 2]))
        {
            break;
        }
        at += BLOCK;
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::value::RawValue;

    use super::Reader;

    fn agrees(text: &str) -> Result<(), TestCaseError> {
        let expected = serde_json::from_str(text).ok().map(RawValue::get);
        prop_assert_eq!(Reader::whole(text, Reader::value).ok(), expected, "{}", text);
        Ok(())
    }

    #[test]
    fn every_escape_is_judged_as_serde_does_at_every_offset() {
        for (lead, backslashes) in (0..100).flat_map(|lead| (0..4).map(move |n| (lead, n))) {
            let start = format!("\"{}{}", "x".repeat(lead), "\\".repeat(backslashes));
            for next in (0..128).map(char::from).chain(['é']) {
                agrees(&format!("{start}{next}0aF9{}\"", "y".repeat(lead % 2 * 80))).unwrap();
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5000))]

        #[test]
        fn tokens_are_judged_as_serde_does(
            text in r#"([\[\]{},: \t]|\[1,|\{"k":|""|true|null|fals|-?[01]{1,2}|\.5?|[eE][+-]?7?){0,6}"#
        ) {
            for (start, end) in [("", ""), ("[", "]"), ("{\"a\":", "}"), ("{", ":1}")] {
                agrees(&format!("{start}{text}{end}"))?;
            }
        }

        #[test]
        fn strings_are_judged_as_serde_does(
            inside in r#"(x{0,70}|\\[nt"\\/r]|\\\\|é|\\u00e9|\\ud800|",")*(\\|"|\\u00)?x{0,70}"#
        ) {
            agrees(&format!("[\"{inside}\"]"))?;
        }
    }
}
