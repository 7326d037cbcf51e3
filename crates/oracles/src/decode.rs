//! Turns a file's bytes into text. An encoding is never guessed, and no byte is replaced or
//! skipped, because an answer about wrongly decoded text can be wrong in either direction.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::answer::NoAnswer;
use crate::signature;

pub(crate) const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// The names of ASCII, which `encoding_rs` takes for names of Windows-1252.
const ASCII_LABELS: [&[u8]; 3] = [b"us-ascii", b"ascii", b"ansi_x3.4-1968"];
/// How markup starts in UTF-16 with no byte order mark, in UTF-32, and in EBCDIC.
const UNKNOWN_ENCODING_STARTS: [&[u8]; 6] =
    [b"<\0", b"\0<", b"\0\0\0<", b"\0\0\xFE\xFF", b"\xFF\xFE\0\0", b"\x4C\x6F\xA7\x94"];

/// Decodes UTF-8, or UTF-16 with a byte order mark. Any other file is refused.
pub(crate) fn plain_text(file: &[u8]) -> Result<Cow<'_, str>, NoAnswer> {
    refuse_binary(file)?;
    let (encoding, bytes) = split_byte_order_mark(file);
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    text.ok_or(NoAnswer::UnknownEncoding)
}

/// Refuses a binary file, and accepts text whose encoding is unknown. This check is for a question
/// whose answer does not depend on guessing the encoding.
///
/// UTF-32 counts as binary, because of its zero bytes. A PDF can be all ASCII, and still hold its
/// words compressed.
pub(crate) fn refuse_binary(file: &[u8]) -> Result<(), NoAnswer> {
    let (encoding, bytes) = split_byte_order_mark(file);
    let has_nul = if encoding == UTF_8 {
        memchr::memchr(0, bytes).is_some()
    } else {
        bytes.chunks_exact(2).any(|unit| unit == [0, 0])
    };
    if bytes.trim_ascii_start().starts_with(b"%PDF-") {
        return Err(NoAnswer::OtherKnownFormat("a PDF"));
    }
    if has_nul {
        return Err(NoAnswer::NotText);
    }
    Ok(())
}

/// Returns the file without the first bytes of a last character whose other bytes are missing.
pub(crate) fn without_partial_character(file: &[u8]) -> &[u8] {
    let (encoding, _) = split_byte_order_mark(file);
    if encoding == UTF_8 {
        return match str::from_utf8(file) {
            Err(error) if error.error_len().is_none() => &file[..error.valid_up_to()],
            _ => file,
        };
    }
    let whole_units = &file[..file.len() - file.len() % 2];
    let Some((rest, [first, second])) = whole_units.split_last_chunk() else { return file };
    let high_byte = if encoding == UTF_16BE { first } else { second };
    let starts_surrogate_pair = matches!(high_byte, 0xD8..=0xDB);
    if starts_surrogate_pair { rest } else { whole_units }
}

/// Returns the encoding that the mark names, or else UTF-8, and the bytes after the mark.
fn split_byte_order_mark(file: &[u8]) -> (&'static Encoding, &[u8]) {
    let (encoding, mark_length) = Encoding::for_bom(file).unwrap_or((UTF_8, 0));
    (encoding, file.get(mark_length..).unwrap_or_default())
}

pub(crate) fn without_utf8_mark(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file)
}

/// Refuses markup in an encoding in which not even its declaration can be read.
pub(crate) fn refuse_unreadable_markup(file: &[u8]) -> Result<(), NoAnswer> {
    if UNKNOWN_ENCODING_STARTS.iter().any(|start| file.starts_with(start)) {
        return Err(NoAnswer::UnknownEncoding);
    }
    Ok(())
}

/// Decodes XML as the XML standard prescribes: by the byte order mark, or else by the declaration,
/// or else as UTF-8. Returns `None` if the bytes are not valid in that encoding.
pub(crate) fn xml_text(file: &[u8]) -> Result<Option<Cow<'_, str>>, NoAnswer> {
    let Some(label) = declared_encoding(file) else {
        let (encoding, bytes) = split_byte_order_mark(file);
        return Ok(encoding.decode_without_bom_handling_and_without_replacement(bytes));
    };
    let encoding = Encoding::for_label_no_replacement(label).ok_or(NoAnswer::UnknownEncoding)?;
    let declares_ascii = ASCII_LABELS.iter().any(|ascii| label.eq_ignore_ascii_case(ascii));
    // The declaration was read as ASCII, so the file is not in UTF-16.
    if encoding == UTF_16LE || encoding == UTF_16BE || (declares_ascii && !file.is_ascii()) {
        return Ok(None);
    }
    Ok(encoding.decode_without_bom_handling_and_without_replacement(file))
}

/// Returns whether [`xml_text`] would decode a file that starts with these bytes as UTF-8.
pub(crate) fn is_xml_in_utf8(start: &[u8]) -> bool {
    match declared_encoding(start) {
        Some(label) => Encoding::for_label(label) == Some(UTF_8),
        None => split_byte_order_mark(start).0 == UTF_8,
    }
}

/// Returns the `NAME` of a declaration such as `<?xml version="1.0" encoding="NAME"?>`.
fn declared_encoding(file: &[u8]) -> Option<&[u8]> {
    if !signature::is_xml_declaration(file) {
        return None;
    }
    let declaration = file.get(..memchr::memmem::find(file, b"?>")?)?;
    let attribute = declaration.get(memchr::memmem::find(declaration, b"encoding")?..)?;
    attribute.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)
}
