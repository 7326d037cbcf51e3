//! Checks how a PDF starts and ends, from the raw bytes alone.

use lopdf::Dictionary;
use memchr::memmem;

use super::syntax::{self, prefix};
use crate::answer::{NoAnswer, Result};

const HEADER: &[u8] = b"%PDF-";
const END_MARKER: &[u8] = b"%%EOF";
const TABLE_OFFSET_KEYWORD: &[u8] = b"startxref";
/// Readers look for the end marker within this many bytes of the end.
const END_SEARCH_BYTES: usize = 1024;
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

/// Returns the file from its header on. Offsets count from there.
pub(super) fn from_header(file: &[u8]) -> &[u8] {
    &file[memmem::find(file, HEADER).unwrap_or(0)..]
}

/// Returns the number before the dot in the header's version.
pub(super) fn major_version(file: &[u8]) -> Option<u32> {
    let (major, _) = syntax::number(from_header(file).strip_prefix(HEADER)?)?;
    Some(major)
}

/// Returns the dictionary that a linearised file has as its first object.
pub(super) fn linearization(body: &[u8]) -> Option<Dictionary> {
    let mut starts = 0..body.len().min(HEADER_SEARCH_BYTES);
    let (_, first_object) = starts.find_map(|start| syntax::object_header(&body[start..]))?;
    syntax::dictionary(first_object).filter(|keys| keys.has(b"Linearized"))
}

pub(super) fn has_end_marker_near_end(file: &[u8]) -> bool {
    contains(&file[file.len().saturating_sub(END_SEARCH_BYTES)..], END_MARKER)
}

pub(super) fn has_trailing_data(file: &[u8]) -> Result<bool> {
    require_header(file)?;
    let last_end = memmem::rfind(file, END_MARKER).ok_or(NoAnswer::Damaged)?;
    Ok(!file[last_end + END_MARKER.len()..].iter().copied().all(syntax::is_white_space))
}

/// Returns whether more than the end marker is missing from the file's end.
pub(super) fn is_cut_short(file: &[u8]) -> Result<bool> {
    Ok(is_truncated(file)? && !lacks_only_end_marker(file))
}

fn lacks_only_end_marker(file: &[u8]) -> bool {
    let body = from_header(file);
    let Some((offset, rest)) = last_table_offset_and_rest(body) else { return false };
    END_MARKER.starts_with(rest.trim_ascii()) && offset != 0 && has_table_at(body, offset)
}

pub(super) fn count_table_offsets(file: &[u8]) -> usize {
    memmem::find_iter(file, TABLE_OFFSET_KEYWORD).count()
}

/// Returns whether the last revision has no end. A revision ends in `startxref`, the offset of the
/// revision's cross-reference table, and `%%EOF`.
pub(super) fn is_truncated(file: &[u8]) -> Result<bool> {
    require_header(file)?;
    let Some(last_end) = memmem::rfind(file, END_MARKER) else { return Ok(true) };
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
pub(super) fn last_table_offset(body: &[u8]) -> Option<usize> {
    let (offset, _) = last_table_offset_and_rest(body)?;
    Some(offset)
}

fn last_table_offset_and_rest(body: &[u8]) -> Option<(usize, &[u8])> {
    let number_start = memmem::rfind(body, TABLE_OFFSET_KEYWORD)? + TABLE_OFFSET_KEYWORD.len();
    syntax::number(&body[number_start..])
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
