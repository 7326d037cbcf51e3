//! Turns a file's bytes into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use stockade_oracle_sdk::Result;

use crate::answer::NoAnswer;

/// Decodes by the byte order mark, or else as UTF-8 if any part is UTF-8, or else as Windows-1252.
/// A binary file is refused.
pub(crate) fn plain_text(file: &[u8]) -> Result<Cow<'_, str>> {
    let has_utf8 = file.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let encoding = if has_utf8 { UTF_8 } else { WINDOWS_1252 };
    let (text, _, _) = encoding.decode(file);
    // A PDF can be all ASCII, and still hold its words compressed.
    if text.contains('\0') || text.trim_start().starts_with("%PDF-") {
        return Err(NoAnswer::OtherFormat.into());
    }
    Ok(text)
}

/// Decodes XML. Returns `None` if the bytes are not in the encoding that they declare.
pub(crate) fn xml_text(file: &[u8]) -> Result<Option<Cow<'_, str>>> {
    let start = String::from_utf8_lossy(&file[..file.len().min(200)]);
    let declaration = start.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label =
        declaration.and_then(|text| text.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let encoding = match label {
        Some(label) => Encoding::for_label(label.as_bytes()).ok_or(NoAnswer::UnknownEncoding)?,
        None => UTF_8,
    };
    let (text, _, has_errors) = encoding.decode(file);
    Ok(if has_errors { None } else { Some(text) })
}
