//! The text of cells. Most cells hold only an index into the workbook's table of *shared strings*.

use super::cells::Cell;
use super::workbook::Workbook;
use crate::answer::{NoAnswer, Result};
use crate::office::markup::{Node, Vocabulary};

/// Excel's own limit is 32,767 characters.
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_SHARED_STRINGS: usize = 1 << 27;
/// The length of an escape such as `_x000D_`.
const ESCAPE_BYTES: usize = 7;
/// What may stand between a number's groups of three digits, with the decimal mark that goes with it.
const GROUP_MARKS: [(char, char); 6] =
    [(',', '.'), ('.', ','), (' ', ','), ('\u{A0}', ','), ('\u{202F}', ','), ('\'', '.')];

/// Collects the text of one cell or shared string, which may come in runs of different formats.
#[derive(Default)]
pub(super) struct TextReader {
    text: String,
    is_in_text: bool,
    /// A phonetic run says how to pronounce the text, and is not part of it.
    is_in_phonetic_run: bool,
}

/// A test of cells' text. It keeps its result for each shared string, and not the string.
pub(super) struct StringTest<F> {
    test: F,
    results: Vec<bool>,
    /// Why there is no result for a later string.
    failure: NoAnswer,
}

impl TextReader {
    pub(super) fn read(&mut self, node: &Node<'_>) -> Result<()> {
        match node {
            Node::Start(element) if element.vocabulary == Vocabulary::Spreadsheet => {
                self.set_open(element.name, true);
            }
            Node::End(Vocabulary::Spreadsheet, name) => self.set_open(name, false),
            Node::Text(text) if self.is_in_text && !self.is_in_phonetic_run => {
                if self.text.len() + text.len() > MAX_TEXT_BYTES {
                    return Err(NoAnswer::LimitExceeded);
                }
                self.text.push_str(text);
            }
            _ => {}
        }
        Ok(())
    }

    fn set_open(&mut self, name: &str, is_open: bool) {
        match name {
            "t" | "v" => self.is_in_text = is_open,
            "rPh" => self.is_in_phonetic_run = is_open,
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
    }

    /// Moves the text to `target`, and decodes its escapes.
    pub(super) fn finish(&mut self, target: &mut String) {
        if self.text.contains('_') {
            self.text = unescape(&self.text);
        }
        std::mem::swap(&mut self.text, target);
        self.clear();
    }
}

/// Decodes escapes such as `_x000D_`. Each stands for one code unit of UTF-16.
fn unescape(text: &str) -> String {
    let mut units = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        if let Some(unit) = leading_escape(rest) {
            units.push(unit);
            rest = &rest[ESCAPE_BYTES..];
        } else {
            units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            rest = &rest[character.len_utf8()..];
        }
    }
    // Only an escape for half of a surrogate pair is replaced, and that is no character to find.
    String::from_utf16_lossy(&units)
}

fn leading_escape(text: &str) -> Option<u16> {
    let digits = text.get(..ESCAPE_BYTES)?.strip_prefix("_x")?.strip_suffix('_')?;
    if digits.starts_with('+') {
        return None;
    }
    u16::from_str_radix(digits, 16).ok()
}

/// Passes each shared string to `test` with its index, until it returns true.
pub(super) fn read_shared_strings(
    workbook: &Workbook<'_>,
    mut test: impl FnMut(usize, &str) -> bool,
) -> Result<()> {
    let Some(part) = &workbook.shared_strings else { return Ok(()) };
    let mut reader = TextReader::default();
    let mut text = String::new();
    let mut count = 0;
    workbook.package.any_node(part, |node| {
        reader.read(&node)?;
        if !matches!(node, Node::End(Vocabulary::Spreadsheet, "si")) {
            return Ok(false);
        }
        if count == MAX_SHARED_STRINGS {
            return Err(NoAnswer::LimitExceeded);
        }
        reader.finish(&mut text);
        let is_done = test(count, &text);
        count += 1;
        Ok(is_done)
    })?;
    Ok(())
}

impl<F: Fn(&str) -> bool> StringTest<F> {
    /// Damage to the table matters only once a cell needs a string that was not read.
    pub(super) fn new(workbook: &Workbook<'_>, test: F) -> Self {
        let mut results = Vec::new();
        let read = read_shared_strings(workbook, |_, text| {
            results.push(test(text));
            false
        });
        Self { test, results, failure: read.err().unwrap_or(NoAnswer::Damaged) }
    }

    pub(super) fn passes(&self, cell: &Cell) -> Result<bool> {
        match cell.shared_index()? {
            Some(index) => self.results.get(index).copied().ok_or(self.failure),
            None => Ok((self.test)(&cell.value)),
        }
    }
}

pub(super) fn is_filled(text: &str) -> bool {
    !text.trim().is_empty()
}

/// Returns whether a text is one decimal number, such as `007`, `-1.5e3`, `12,5` or `1,234.50`.
pub(super) fn is_number(text: &str) -> bool {
    let unsigned = without_sign(text.trim());
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    if !is_digits(without_sign(exponent)) {
        return false;
    }
    GROUP_MARKS.iter().any(|&(group_mark, decimal_mark)| match mantissa.split_once(decimal_mark) {
        Some(("", fraction)) => is_digits(fraction),
        Some((whole, fraction)) => is_whole_number(whole, group_mark) && is_digits(fraction),
        // With other marks, groups alone may be an IP address or a telephone number.
        None => is_whole_number(mantissa, ','),
    })
}

fn is_whole_number(text: &str, group_mark: char) -> bool {
    let Some((first, rest)) = text.split_once(group_mark) else { return is_digits(text) };
    is_digits(first)
        && first.len() <= 3
        && rest.split(group_mark).all(|group| is_digits(group) && group.len() == 3)
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
