//! Private keys in the PEM format and in PuTTY's.

use std::ops::Range;

use crate::span::Span;
use crate::words::{BASE64_SYMBOLS, MAX_SECRET_BYTES, run_end};

const RULE: &str = "private_key";

/// The words in both the header, `-----BEGIN RSA PRIVATE KEY-----`, and the footer of a block.
pub(crate) const PEM_TITLE: &str = "PRIVATE KEY";
/// A header has five dashes at each end, or four and a space in the format of ssh.com.
const DASHES: &str = "----";
/// How far before the title a header's `BEGIN` may be.
const MAX_BYTES_BEFORE_TITLE: usize = 40;
/// A run of base64 that is this long is taken for a line of a key.
const MIN_KEY_LINE_BYTES: usize = 40;

pub(crate) const PUTTY_TITLE: &str = "Private-Lines:";
const MIN_PUTTY_KEY_BYTES: usize = 25;

/// Finds a whole PEM block, given the place of the title in its header.
pub(crate) fn pem_block(text: &str, title: Range<usize>) -> Option<Span> {
    if &text[title.clone()] != PEM_TITLE {
        return None;
    }
    let start = header_start(text, title.start)?;
    let body_start = closing_dashes_end(text, title.end);
    let window = &text[body_start..text.floor_char_boundary(body_start + MAX_SECRET_BYTES)];
    let (body, after_body) = window.split_at(window.find(DASHES).unwrap_or(window.len()));

    // Source code that only mentions the header has no key after the header.
    let last_key_line = body.split(|c| !is_base64(c)).rfind(|run| run.len() >= MIN_KEY_LINE_BYTES);
    let end = match footer_title_end(after_body) {
        Some(title_end) => {
            if last_key_line.is_none() && !is_only_base64(body) {
                return None;
            }
            closing_dashes_end(text, body_start + body.len() + title_end)
        }
        None => truncated_block_end(text, last_key_line?),
    };
    Some(Span { range: start..end, rule: RULE })
}

/// Finds the first dash of the `-----BEGIN` that comes just before a title.
fn header_start(text: &str, title_start: usize) -> Option<usize> {
    let earliest = text.floor_char_boundary(title_start.saturating_sub(MAX_BYTES_BEFORE_TITLE));
    let begin = earliest + text[earliest..title_start].rfind("BEGIN ")?;
    // With a dash between them, the `BEGIN` belongs to another header than the title does.
    if text[begin..title_start].contains('-') {
        return None;
    }
    let before = text[..begin].trim_end_matches(' ').strip_suffix(DASHES)?;
    Some(before.strip_suffix('-').unwrap_or(before).len())
}

/// Finds the end of a header or a footer, given the end of its title. PGP's title adds `BLOCK`.
fn closing_dashes_end(text: &str, title_end: usize) -> usize {
    let rest = &text[title_end..];
    let rest = rest.strip_prefix(" BLOCK").or(rest.strip_prefix(' ')).unwrap_or(rest);
    let dashes = rest.bytes().take(5).take_while(|c| *c == b'-').count();
    text.len() - rest.len() + dashes
}

/// Finds the end of the title, if the text starts with a footer.
fn footer_title_end(text: &str) -> Option<usize> {
    if !text.trim_start_matches(['-', ' ']).starts_with("END ") {
        return None;
    }
    Some(text.find(PEM_TITLE)? + PEM_TITLE.len())
}

/// Finds the end of a block that has no footer. `last_key_line` must be a slice of `text`. A key's
/// final line is shorter than the others, so one more line is included if it is all base64.
fn truncated_block_end(text: &str, last_key_line: &str) -> usize {
    let line_start = last_key_line.as_ptr().addr() - text.as_ptr().addr();
    let line_end = line_start + last_key_line.len();
    let next_line_start = text.len() - text[line_end..].trim_start_matches(['\r', '\n']).len();
    let base64_end = run_end(text, next_line_start, BASE64_SYMBOLS);
    let fills_line = base64_end == text.len() || text[base64_end..].starts_with(['\r', '\n']);
    if fills_line { base64_end } else { line_end }
}

/// Whether a body is more than a few characters of base64, with real or escaped line ends.
fn is_only_base64(body: &str) -> bool {
    body.chars().all(|c| is_base64(c) || c.is_whitespace() || c == '\\')
        && body.trim().len() > 4
        && !body.contains("XXXX")
        && !body.contains("xxxx")
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

/// Finds the private lines of a PuTTY key file, given the place of their title.
pub(crate) fn putty_key(text: &str, title: Range<usize>) -> Option<Span> {
    let through_key = &text[..run_end(text, title.end, b"+/= \r\n")];
    // The run stops at the dash of the next title, `Private-MAC:`.
    let end = through_key.strip_suffix("Private").unwrap_or(through_key).trim_end().len();
    (end >= title.end + MIN_PUTTY_KEY_BYTES).then_some(Span { range: title.start..end, rule: RULE })
}
