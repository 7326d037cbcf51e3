//! Turns a file's bytes into text. An encoding is never guessed, and no byte is replaced or
//! skipped, because an answer about wrongly decoded text can be wrong in either direction.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::answer::NoAnswer;

pub(crate) const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// The names of ASCII, which `encoding_rs` takes for names of Windows-1252.
const ASCII_LABELS: [&[u8]; 3] = [b"us-ascii", b"ascii", b"ansi_x3.4-1968"];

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
    if has_nul || bytes.trim_ascii_start().starts_with(b"%PDF-") {
        return Err(NoAnswer::OtherFormat);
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

/// Decodes XML as the XML standard prescribes: by the byte order mark, or else by the declaration,
/// or else as UTF-8. Returns `None` if the bytes are not valid in that encoding.
pub(crate) fn xml_text(file: &[u8]) -> Result<Option<Cow<'_, str>>, NoAnswer> {
    let label = declared_encoding(file).unwrap_or(b"utf-8");
    if ASCII_LABELS.iter().any(|ascii| label.eq_ignore_ascii_case(ascii)) && !file.is_ascii() {
        return Ok(None);
    }
    let encoding = Encoding::for_label_no_replacement(label).ok_or(NoAnswer::UnknownEncoding)?;
    let (text, _, has_invalid_bytes) = encoding.decode(file);
    Ok(if has_invalid_bytes { None } else { Some(text) })
}

/// Returns the `NAME` of a declaration such as `<?xml version="1.0" encoding="NAME"?>`.
fn declared_encoding(file: &[u8]) -> Option<&[u8]> {
    let rest = file.strip_prefix(b"<?xml")?;
    // Without white space here, the file starts with an instruction such as `<?xml-stylesheet`.
    if !rest.first()?.is_ascii_whitespace() {
        return None;
    }
    let declaration = &rest[..memchr::memmem::find(rest, b"?>")?];
    let attribute = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    attribute.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)
}
