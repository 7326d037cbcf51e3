//! Questions about plain text.

use encoding_rs::{Encoding, UTF_8};

use crate::answer::Result;
use crate::family::Family;
use crate::{decode, search};

const UTF_32_MARKS: [&[u8]; 2] = [b"\xFF\xFE\0\0", b"\0\0\xFE\xFF"];

/// What the bytes 0x80 to 0x9F stand for in Windows-1252, where they are not controls.
const WINDOWS_1252_EXTRAS: &str = "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ";
/// How punctuation, the euro sign and the byte order mark start when they are garbled.
const GARBLED_STARTS: [&str; 5] = ["â€", "â\u{80}", "â‚¬", "â\u{82}¬", "ï»¿"];
/// What can follow the last letter of a word, as in the Portuguese `“IRMÃ”`.
const AFTER_WORD: &str = "\u{A0}”’»";

pub(crate) const TEXT: Family = Family {
    manifests: include_str!("../manifests/text.toml"),
    questions: &[
        ("text.contains", contains),
        ("text.has-bidi-control", |file| has_character(file, is_bidi_control)),
        ("text.has-bom", has_bom),
        ("text.has-control-character", |file| has_character(file, is_unusual_control)),
        ("text.has-cr-line-endings", |file| Ok(LineEndings::of(file)?.lone_cr > 0)),
        ("text.has-mixed-line-endings", has_mixed_line_endings),
        ("text.has-mojibake", has_mojibake),
        ("text.has-replacement-character", has_replacement_character),
        ("text.is-utf16", is_utf16),
    ],
};

fn contains(file: &[u8]) -> Result<bool> {
    let text = decode::plain_text(file)?;
    let needle = search::needle()?;
    let line_numbers: Vec<usize> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains(&needle))
        .map(|(number, _)| number)
        .take(search::MAX_REPORTED_MATCHES)
        .collect();
    search::report_matches("line", &line_numbers);
    Ok(!line_numbers.is_empty())
}

fn has_bom(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    Ok(Encoding::for_bom(file).is_some())
}

pub(crate) fn has_any_bom(file: &[u8]) -> bool {
    Encoding::for_bom(file).is_some() || has_utf32_mark(file)
}

fn has_utf32_mark(file: &[u8]) -> bool {
    UTF_32_MARKS.iter().any(|mark| file.starts_with(mark))
}

fn is_utf16(file: &[u8]) -> Result<bool> {
    // One mark of UTF-32 starts with a mark of UTF-16.
    if has_utf32_mark(file) {
        return Ok(false);
    }
    match Encoding::for_bom(file) {
        Some((encoding, _)) => Ok(encoding != UTF_8),
        // A file with zero bytes may be UTF-16 that has no mark, and a 0 would deny that.
        None => decode::refuse_binary(file).map(|()| false),
    }
}

fn has_character(file: &[u8], is_wanted: impl Fn(char) -> bool) -> Result<bool> {
    Ok(decode::plain_text(file)?.chars().any(is_wanted))
}

fn has_replacement_character(file: &[u8]) -> Result<bool> {
    has_character(file, |character| character == char::REPLACEMENT_CHARACTER)
}

/// Looks for what a Latin letter, a sign or a Cyrillic letter becomes when its UTF-8 is read a byte
/// at a time.
fn has_mojibake(file: &[u8]) -> Result<bool> {
    let text = decode::plain_text(file)?;
    let mut previous = ' ';
    let mut characters = text.chars();
    while let Some(first) = characters.next() {
        if matches!(first, 'Â' | 'Ã' | 'Ð') {
            let mut ahead = characters.clone();
            let second = ahead.next().unwrap_or(' ');
            let may_end_word = first == 'Ã'
                && previous.is_uppercase()
                && AFTER_WORD.contains(second)
                && !ahead.next().is_some_and(char::is_alphabetic);
            if is_continuation_byte(second) && !may_end_word {
                return Ok(true);
            }
        }
        previous = first;
    }
    Ok(GARBLED_STARTS.iter().any(|start| text.contains(start)))
}

/// Returns whether the character is one of the bytes 0x80 to 0xBF in Windows-1252 or Latin-1.
fn is_continuation_byte(character: char) -> bool {
    matches!(character, '\u{80}'..='\u{BF}') || WINDOWS_1252_EXTRAS.contains(character)
}

/// These are the embeddings, overrides and isolates. The marks of direction reorder no letters.
pub(crate) fn is_bidi_control(character: char) -> bool {
    matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn is_unusual_control(character: char) -> bool {
    character.is_control() && !matches!(character, '\t' | '\n' | '\r')
}

/// How many lines end in each way.
struct LineEndings {
    crlf: usize,
    lone_cr: usize,
    lone_lf: usize,
}

impl LineEndings {
    fn of(file: &[u8]) -> Result<Self> {
        let text = decode::plain_text(file)?;
        let count = |ending| memchr::memmem::find_iter(text.as_bytes(), ending).count();
        let crlf = count("\r\n");
        Ok(Self { crlf, lone_cr: count("\r") - crlf, lone_lf: count("\n") - crlf })
    }
}

fn has_mixed_line_endings(file: &[u8]) -> Result<bool> {
    let LineEndings { crlf, lone_cr, lone_lf } = LineEndings::of(file)?;
    let kinds_in_use = [crlf, lone_cr, lone_lf].iter().filter(|count| **count > 0).count();
    Ok(kinds_in_use > 1)
}
