//! Checks how a PDF starts and ends, from the raw bytes alone.

use memchr::memmem;

use crate::answer::{NoAnswer, Result};

const HEADER: &[u8] = b"%PDF-";
/// Readers accept a header anywhere within this many bytes of the start.
const HEADER_SEARCH_BYTES: usize = 1024;
/// Room for the `12 0 obj` that a cross-reference stream starts with.
const OBJECT_START_BYTES: usize = 16;

pub(crate) fn has_header(file: &[u8]) -> bool {
    contains(prefix(file, HEADER_SEARCH_BYTES), HEADER)
}

pub(super) fn require_header(file: &[u8]) -> Result<()> {
    if has_header(file) { Ok(()) } else { Err(NoAnswer::OtherFormat) }
}

/// Returns whether the last revision has no end. A revision ends in `startxref`, the offset of the
/// revision's cross-reference table, and `%%EOF`.
pub(super) fn is_truncated(file: &[u8]) -> Result<bool> {
    require_header(file)?;
    let Some(last_end) = memmem::rfind(file, b"%%EOF") else { return Ok(true) };
    let (body, tail) = file.split_at(last_end);
    // An object or a table after the last end starts a revision that never ends. Any other bytes
    // there are harmless.
    if contains(tail, b" obj") || contains(tail, b"xref") {
        return Ok(true);
    }
    let Some(table_offset) = last_table_offset(body) else { return Ok(false) };
    // A linearised file has an early end with an offset of 0, which must not be the last end.
    let is_early_end = table_offset == 0;
    Ok(is_early_end || table_offset > file.len() || is_offset_of_attachment(file, table_offset))
}

/// Reads the number after the last `startxref`.
fn last_table_offset(body: &[u8]) -> Option<usize> {
    let keyword = b"startxref";
    let number_start = memmem::rfind(body, keyword)? + keyword.len();
    str::from_utf8(body[number_start..].trim_ascii()).ok()?.parse().ok()
}

/// Returns whether an offset leads to a table only when counted from a later header. The last end
/// then belongs to a PDF that is attached inside the file, and the file's real end is missing.
fn is_offset_of_attachment(file: &[u8], table_offset: usize) -> bool {
    let leads_to_table = |header: usize| has_table_at(file, header.saturating_add(table_offset));
    let mut headers = memmem::find_iter(file, HEADER);
    if headers.next().is_some_and(leads_to_table) {
        return false;
    }
    headers.any(leads_to_table)
}

/// Returns whether a cross-reference table or stream may start at a position.
fn has_table_at(file: &[u8], position: usize) -> bool {
    let rest = file.get(position..).unwrap_or_default();
    rest.starts_with(b"xref") || contains(prefix(rest, OBJECT_START_BYTES), b" 0 obj")
}

fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    memmem::find(haystack, needle).is_some()
}

fn prefix(bytes: &[u8], max_length: usize) -> &[u8] {
    &bytes[..bytes.len().min(max_length)]
}
