//! Checks JSON and returns its parts as raw text.
//!
//! `serde_json` can do that too, and the tests compare the two. But `serde_json` takes a step for
//! each escape in a string, and the source code that tools return is full of escapes.

use std::borrow::Cow;

use crate::error::{Error, MAX_DEPTH};
use crate::scan::next_notable;
use crate::string::string;

pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

/// The key of an object's member.
#[derive(Debug, Clone)]
pub struct Key<'a> {
    /// The key as it was written, with its quotes.
    pub raw: &'a str,
    pub text: Cow<'a, str>,
}

/// Checks that the text is one JSON value.
pub fn check(text: &str) -> Result<(), Error> {
    Reader::whole(text, Reader::skip)
}

/// Splits a text into the JSON value that it starts with, and the rest.
pub fn leading_value(text: &str) -> Result<(&str, &str), Error> {
    let mut reader = Reader { text, at: 0, depth: 0 };
    let value = reader.value()?;
    Ok((value, &text[reader.at..]))
}

impl<'a> Reader<'a> {
    /// Reads a text with `read`, which must consume all of it but for whitespace.
    pub fn whole<T>(
        text: &'a str,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut reader = Self { text, at: 0, depth: 0 };
        let value = read(&mut reader)?;
        require(reader.next_token().is_none())?;
        Ok(value)
    }

    /// Checks the next value, and returns it as raw JSON.
    pub fn value(&mut self) -> Result<&'a str, Error> {
        self.raw(|reader| match reader.next_token() {
            Some(b'"') => reader.string(),
            Some(b'{') => reader.items(b'}', |reader| {
                reader.raw_key()?;
                reader.skip()
            }),
            Some(b'[') => reader.items(b']', Self::skip),
            Some(b't') => reader.word("true"),
            Some(b'f') => reader.word("false"),
            Some(b'n') => reader.word("null"),
            _ => reader.number(),
        })
    }

    pub fn skip(&mut self) -> Result<(), Error> {
        self.value()?;
        Ok(())
    }

    /// Reads the next value with `read`, and returns the raw JSON that `read` consumed.
    #[inline]
    pub fn raw(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<&'a str, Error> {
        self.next_token();
        let start = self.at;
        read(self)?;
        Ok(&self.text[start..self.at])
    }

    pub fn is_at_object(&mut self) -> bool {
        self.next_token() == Some(b'{')
    }

    /// Reads an object. `member` is given each key, and must read that key's value.
    pub fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, Key<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.is_at_object() {
            return Err(Error::WrongType);
        }
        self.items(b'}', |reader| {
            let raw = reader.raw_key()?;
            let text = string(raw).ok_or(Error::Invalid)?;
            member(reader, Key { raw, text })
        })
    }

    /// Reads an array. `element` must read one value each time it is called.
    pub fn elements(
        &mut self,
        element: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.next_token() != Some(b'[') {
            return Err(Error::WrongType);
        }
        self.items(b']', element)
    }

    /// How many bytes of the text have been consumed.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Reads from an opening bracket, past items with commas between them, to `close`.
    fn items(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::TooDeep);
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

    /// Reads a key and the colon after it.
    #[inline]
    fn raw_key(&mut self) -> Result<&'a str, Error> {
        require(self.next_token() == Some(b'"'))?;
        let key = self.raw(Self::string)?;
        require(self.next_token().is_some() && self.take(b":"))?;
        Ok(key)
    }

    fn string(&mut self) -> Result<(), Error> {
        let bytes = self.text.as_bytes();
        loop {
            self.at = next_notable(bytes, self.at + 1).ok_or(Error::Invalid)?;
            if let [before, b'"'] = bytes[self.at - 1..=self.at]
                && before != b'\\'
            {
                self.at += 1;
                return Ok(());
            }
            let backslashes = bytes[..self.at].iter().rev().take_while(|c| **c == b'\\').count();
            let is_escaped = backslashes % 2 == 1;
            match (is_escaped, &bytes[self.at..]) {
                (false, [b'"', ..]) => return self.word("\""),
                (false, [b' '..=u8::MAX, ..]) | (true, [b'"' | b'/' | b'b' | b'f' | b'r', ..]) => {}
                (true, [b'u', a, b, c, d, ..]) => {
                    require([a, b, c, d].into_iter().all(u8::is_ascii_hexdigit))?
                }
                _ => return Err(Error::Invalid),
            }
        }
    }

    fn number(&mut self) -> Result<(), Error> {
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

    fn word(&mut self, word: &str) -> Result<(), Error> {
        require(self.rest().starts_with(word.as_bytes()))?;
        self.at += word.len();
        Ok(())
    }

    /// Consumes the next byte if it is among `one_of`.
    fn take(&mut self, one_of: &[u8]) -> bool {
        let is_next = self.rest().first().is_some_and(|next| one_of.iter().any(|c| c == next));
        self.at += usize::from(is_next);
        is_next
    }

    /// Skips whitespace, and returns the next byte without consuming it.
    pub(crate) fn next_token(&mut self) -> Option<u8> {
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

fn require(holds: bool) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid) }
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
