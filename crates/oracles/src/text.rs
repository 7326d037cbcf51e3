//! Questions about any file, and about plain text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use stockade_oracle_sdk::{self as sdk, Result};

use crate::{Bundled, Family, found_on, pdf, within_scope};

pub(crate) const ANY_FILE: Family = Family {
    accepts: &["*/*"],
    oracles: &[
        Bundled {
            name: "file.non-empty",
            question: "Does the file hold at least one byte?",
            one: "its size is above zero",
            zero: "it is empty",
            ask: |file| Ok(!file.is_empty()),
        },
        Bundled {
            name: "format.is-pdf",
            question: "Does the file have a PDF header?",
            one: "%PDF- is in its first 1024 bytes",
            zero: "it has no such header",
            ask: |file| Ok(pdf::has_header(file)),
        },
        Bundled {
            name: "text.valid-utf8",
            question: "Is the whole file valid UTF-8?",
            one: "every byte is part of a valid sequence",
            zero: "some byte is not",
            ask: |file| Ok(str::from_utf8(file).is_ok()),
        },
    ],
};

pub(crate) const TEXT: Family = Family {
    accepts: &["text/*"],
    oracles: &[
        Bundled {
            name: "text.contains",
            question: "Does the text contain ${needle}?",
            one: "some line has it, in the same case",
            zero: "no line has it",
            ask: contains,
        },
        Bundled {
            name: "text.has-bom",
            question: "Does the text start with a byte order mark?",
            one: "it starts with the mark of UTF-8 or UTF-16",
            zero: "it has none",
            ask: |file| decode(file).map(|_| Encoding::for_bom(file).is_some()),
        },
        Bundled {
            name: "text.has-mixed-line-endings",
            question: "Does the text mix line endings?",
            one: "it uses more than one of LF, CRLF and CR",
            zero: "all its lines end alike",
            ask: has_mixed_line_endings,
        },
    ],
};

/// By its byte order mark, or else as UTF-8 if any of it is, or else as Windows-1252. Binary files
/// are refused.
pub(crate) fn decode(file: &[u8]) -> Result<Cow<'_, str>> {
    let has_utf8 = file.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let text = if has_utf8 { UTF_8 } else { WINDOWS_1252 }.decode(file).0;
    // A PDF can be all ASCII, and still hold its words compressed.
    within_scope(!text.contains('\0') && !text.trim_start().starts_with("%PDF-")).map(|()| text)
}

fn contains(file: &[u8]) -> Result<bool> {
    let (text, needle) = (decode(file)?, sdk::input("needle")?);
    let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(&needle));
    let lines: Vec<_> = lines.map(|(_, number)| number).take(1000).collect();
    // Bytes in another encoding may be the very letters that are sought.
    let may_be_hidden = !needle.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER);
    within_scope(!lines.is_empty() || !may_be_hidden).map(|()| found_on("line", &lines))
}

fn has_mixed_line_endings(file: &[u8]) -> Result<bool> {
    let text = decode(file)?;
    let [crlf, cr, lf] = ["\r\n", "\r", "\n"].map(|ending| text.matches(ending).count());
    Ok([crlf, cr - crlf, lf - crlf].iter().filter(|count| **count > 0).count() > 1)
}
