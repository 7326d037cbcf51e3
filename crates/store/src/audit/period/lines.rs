//! Reads the lines that start in one part of a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const MAX_READ_BYTES: u64 = 256 * 1024;
/// How much is read past the part, in the hope that its last line ends there.
const FIRST_OVERRUN_BYTES: u64 = 512;
/// A longer line is no record, and [`TOO_LONG`] is passed on in its place.
pub(super) const MAX_LINE_BYTES: usize = 4 << 20;
const TOO_LONG: &[u8] = b"(a line that is too long)\n";

/// Where reading stopped.
pub(super) struct Reached {
    /// The end of the last whole line, or the part's start if no line started in it.
    pub(super) offset: u64,
    /// Whether the file ends in a line without an end, which was not passed on.
    pub(super) is_torn: bool,
}

/// Passes on every line that starts in `part`, several whole lines at a time.
pub(super) fn read(
    file: &File,
    part: Range<u64>,
    visit: &mut dyn FnMut(&[u8]),
) -> io::Result<Reached> {
    let Some(mut offset) = first_line_start(file, &part)? else {
        return Ok(Reached { offset: part.start, is_torn: false });
    };
    let mut buffer = Vec::new();
    while offset < part.end {
        let left = part.end - offset;
        fill(
            file,
            offset,
            left.saturating_add(FIRST_OVERRUN_BYTES).min(MAX_READ_BYTES),
            &mut buffer,
        )?;
        if let Some(length) = whole_lines(&buffer, left) {
            visit(&buffer[..length]);
            offset += length as u64;
            continue;
        }
        // No line ends in the buffer, so this one is long or the last.
        let Some(end) = line_end(file, offset + buffer.len() as u64..u64::MAX)? else {
            return Ok(Reached { offset, is_torn: !buffer.is_empty() });
        };
        if end - offset > MAX_LINE_BYTES as u64 {
            visit(TOO_LONG);
        } else {
            fill(file, offset, end - offset, &mut buffer)?;
            visit(&buffer);
        }
        offset = end;
    }
    Ok(Reached { offset, is_torn: false })
}

/// The length of the whole lines that start in the first `limit` bytes.
fn whole_lines(bytes: &[u8], limit: u64) -> Option<usize> {
    let last_start = (limit - 1).min(bytes.len() as u64) as usize;
    let (before, after) = bytes.split_at(last_start);
    let end = memchr::memchr(b'\n', after).map(|end| last_start + end);
    Some(end.or_else(|| memchr::memrchr(b'\n', before))? + 1)
}

/// The length of the whole lines among a file's first `length` bytes.
pub(super) fn whole_length(file: &File, mut length: u64) -> io::Result<u64> {
    let mut buffer = Vec::new();
    let mut size = FIRST_OVERRUN_BYTES;
    while length > 0 {
        let start = length.saturating_sub(size);
        fill(file, start, length - start, &mut buffer)?;
        if let Some(end) = memchr::memrchr(b'\n', &buffer) {
            return Ok(start + end as u64 + 1);
        }
        length = start;
        size = MAX_READ_BYTES.min(size * 4);
    }
    Ok(0)
}

fn first_line_start(file: &File, part: &Range<u64>) -> io::Result<Option<u64>> {
    match part.start {
        0 => Ok(Some(0)),
        start => line_end(file, start - 1..part.end),
    }
}

/// The offset after the first line end in `part`.
fn line_end(file: &File, mut part: Range<u64>) -> io::Result<Option<u64>> {
    let mut buffer = Vec::new();
    let mut size = FIRST_OVERRUN_BYTES;
    while !part.is_empty() {
        fill(file, part.start, size.min(part.end - part.start), &mut buffer)?;
        if buffer.is_empty() {
            break;
        }
        if let Some(end) = memchr::memchr(b'\n', &buffer) {
            return Ok(Some(part.start + end as u64 + 1));
        }
        part.start += buffer.len() as u64;
        size = MAX_READ_BYTES.min(size * 4);
    }
    Ok(None)
}

/// The buffer is shorter than `length` afterwards if the file ends before.
fn fill(file: &File, offset: u64, length: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
    *buffer = vec![0; length as usize];
    let read = file.read_at(buffer, offset)?;
    buffer.truncate(read);
    Ok(())
}
