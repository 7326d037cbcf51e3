//! Splits a table into rows and fields.
//!
//! A misplaced quote is read as Python and spreadsheets read it, and is noted. The `csv` crate
//! reads it in the same way, but does not tell.

use crate::answer::{NoAnswer, Result};

const MAX_FIELDS_IN_ROW: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Unquoted,
    Quoted,
    /// A quote in a field that does not start with one.
    StrayQuote,
    TextAfterQuote,
    NeverClosed,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// The text inside the quotes, where a quote is still doubled. A flawed field is kept whole.
    pub(super) text: &'a str,
    pub(super) quoting: Quoting,
}

impl Field<'_> {
    pub(super) fn is_flawed(&self) -> bool {
        !matches!(self.quoting, Quoting::Unquoted | Quoting::Quoted)
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }
}

pub(super) struct Row<'a> {
    pub(super) fields: Vec<Field<'a>>,
}

impl<'a> Row<'a> {
    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    /// Returns the trimmed text of each field that is not blank.
    pub(super) fn cells(&self) -> impl Iterator<Item = &'a str> {
        self.fields.iter().map(|field| field.text.trim()).filter(|text| !text.is_empty())
    }

    /// Returns the width without the blank fields at the end.
    pub(super) fn used_width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_blank()).map_or(0, |last| last + 1)
    }

    /// Returns the trimmed text in a column, which is empty if the row is too short.
    pub(super) fn cell(&self, column: usize) -> &'a str {
        self.fields.get(column).map_or("", |field| field.text.trim())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.fields.iter().all(Field::is_blank)
    }

    /// Parsers skip an empty line, but not a line of spaces or separators.
    pub(super) fn is_empty_line(&self) -> bool {
        matches!(self.fields[..], [Field { text: "", quoting: Quoting::Unquoted }])
    }

    pub(super) fn is_flawed(&self) -> bool {
        self.fields.iter().any(Field::is_flawed)
    }

    /// Returns whether a misplaced quote may have drawn later rows into this one.
    pub(super) fn may_hide_rows(&self) -> bool {
        let hides =
            |field: &Field| field.is_flawed() && field.text.trim_end().contains(['\n', '\r']);
        self.fields.iter().any(hides)
    }
}

pub(super) struct Rows<'a> {
    rest: &'a str,
    /// An ASCII character, or `None` for a table of one column.
    separator: Option<u8>,
    lone_cr_ends_row: bool,
    last_width: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, separator: Option<u8>) -> Self {
        Self { rest: text, separator, lone_cr_ends_row: true, last_width: 1 }
    }

    /// Reads with commas, and takes a lone CR for data unless it is the last byte.
    pub(super) fn strict(text: &'a str) -> Self {
        let text = text.strip_suffix('\r').unwrap_or(text);
        Self { lone_cr_ends_row: false, ..Self::new(text, Some(b',')) }
    }

    /// Reads up to the next separator or the end of the row.
    fn field(&mut self) -> Field<'a> {
        let bytes = self.rest.as_bytes();
        let mut quoted_length = 0;
        if bytes.first() == Some(&b'"') {
            let Some(length) = length_with_quotes(bytes) else {
                return Field {
                    text: std::mem::take(&mut self.rest),
                    quoting: Quoting::NeverClosed,
                };
            };
            quoted_length = length;
        }
        let mut length = quoted_length;
        let mut has_stray_quote = false;
        while let Some(&byte) = bytes.get(length) {
            let ends_row = byte == b'\n'
                || (byte == b'\r'
                    && (self.lone_cr_ends_row || bytes.get(length + 1) == Some(&b'\n')));
            if ends_row || Some(byte) == self.separator {
                break;
            }
            has_stray_quote |= byte == b'"';
            length += 1;
        }
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        match quoted_length {
            0 if has_stray_quote => Field { text, quoting: Quoting::StrayQuote },
            0 => Field { text, quoting: Quoting::Unquoted },
            _ if length > quoted_length => Field { text, quoting: Quoting::TextAfterQuote },
            _ => Field { text: &text[1..length - 1], quoting: Quoting::Quoted },
        }
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        let mut fields = Vec::with_capacity(self.last_width);
        while fields.len() < MAX_FIELDS_IN_ROW {
            fields.push(self.field());
            let (ends_row, length) = match self.rest.as_bytes() {
                [] => (true, 0),
                [b'\r', b'\n', ..] => (true, 2),
                [b'\r' | b'\n', ..] => (true, 1),
                _ => (false, 1),
            };
            self.rest = &self.rest[length..];
            if ends_row {
                self.last_width = fields.len();
                return Some(Ok(Row { fields }));
            }
        }
        self.rest = "";
        Some(Err(NoAnswer::LimitExceeded))
    }
}

/// Returns the length of the quoted text that `bytes` start with, unless it is never closed.
fn length_with_quotes(bytes: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += memchr::memchr(b'"', bytes.get(length..)?)? + 1;
        if bytes.get(length) != Some(&b'"') {
            return Some(length);
        }
        length += 1;
    }
}
