//! Turns a file's bytes into text. An encoding is never guessed, and no byte is replaced or
//! skipped, because an answer about wrongly decoded text can be wrong in either direction.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::answer::NoAnswer;

/// The names of ASCII, which `encoding_rs` takes for names of Windows-1252.
const ASCII_LABELS: [&[u8]; 3] = [b"us-ascii", b"ascii", b"ansi_x3.4-1968"];

/// Decodes UTF-8, or UTF-16 with a byte order mark. Any other file is refused.
pub(crate) fn plain_text(file: &[u8]) -> Result<Cow<'_, str>, NoAnswer> {
    let (text, _, has_invalid_bytes) = UTF_8.decode(file);
    if is_binary(&text) {
        return Err(NoAnswer::OtherFormat);
    }
    if has_invalid_bytes {
        return Err(NoAnswer::UnknownEncoding);
    }
    Ok(text)
}

/// Refuses a binary file, and accepts text whose encoding is unknown. This check is for a question
/// whose answer does not depend on guessing the encoding.
pub(crate) fn refuse_binary(file: &[u8]) -> Result<(), NoAnswer> {
    match plain_text(file) {
        Ok(_) | Err(NoAnswer::UnknownEncoding) => Ok(()),
        Err(reason) => Err(reason),
    }
}

/// UTF-32 counts as binary, because of its zero bytes. A PDF can be all ASCII, and still hold its
/// words compressed.
fn is_binary(text: &str) -> bool {
    text.contains('\0') || text.trim_start().starts_with("%PDF-")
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
