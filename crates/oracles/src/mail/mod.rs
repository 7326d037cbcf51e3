//! Questions about e-mail messages.
//!
//! `mail-parser` reads the headers. A multipart is split here, because that crate and `mailparse`
//! both end a part at a line that merely starts with the boundary, and so miss nested parts.

mod header;

use self::header::Header;
use crate::answer::{NoAnswer, Result, any_item};
use crate::decode;
use crate::family::Family;

/// How deeply multiparts and forwarded messages may nest.
const MAX_DEPTH: usize = 64;
/// What each message of an mbox file starts with. Some programs save a single message so.
const MBOX_SEPARATOR: &[u8] = b"From ";

pub(crate) const EML: Family = Family {
    manifests: include_str!("../../manifests/eml.toml"),
    questions: &[("eml.has-attachment", has_attachment)],
};

fn has_attachment(file: &[u8]) -> Result<bool> {
    let message = decode::without_utf8_mark(file).trim_ascii_start();
    let is_mbox = message.starts_with(MBOX_SEPARATOR);
    if !is_mbox && !starts_with_field(message) {
        return Err(NoAnswer::OtherFormat);
    }
    let header = Header::read(message);
    if !header.has_usual_field {
        return Err(NoAnswer::OtherFormat);
    }
    if is_mbox && header.body.is_some_and(holds_another_message) {
        return Err(NoAnswer::Unsupported("a mailbox of several messages"));
    }
    holds_attachment(message, Place::default())
}

fn starts_with_field(text: &[u8]) -> bool {
    let Some(colon) = memchr::memchr(b':', text) else { return false };
    let name = text.get(..colon).unwrap_or_default().trim_ascii_end();
    !name.is_empty() && name.iter().all(u8::is_ascii_graphic)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn holds_another_message(body: &[u8]) -> bool {
    let mut pairs = lines(body).zip(lines(body).skip(1));
    pairs.any(|(line, next)| line.starts_with(MBOX_SEPARATOR) && starts_with_field(next))
}

/// Where a part is in its message.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    is_in_multipart: bool,
    is_in_digest: bool,
}

/// Returns whether a message or a part is an attachment, or has one inside.
fn holds_attachment(part: &[u8], place: Place) -> Result<bool> {
    if place.depth > MAX_DEPTH {
        return Err(NoAnswer::LimitExceeded);
    }
    let header = Header::read(part);
    if header.marks_attachment() {
        return Ok(true);
    }
    let default_type = if place.is_in_digest { ("message", "rfc822") } else { ("text", "plain") };
    let (main_type, subtype) = header.media_type().unwrap_or(default_type);
    if main_type == "multipart" {
        return multipart_holds_attachment(&header, subtype, place);
    }
    if header.has_file_name() && main_type != "text" {
        return Ok(true);
    }
    match (main_type, subtype) {
        ("message", "rfc822" | "global" | "news") => {
            if header.is_body_encoded() {
                return Err(NoAnswer::Unsupported("a forwarded message that is encoded"));
            }
            let inside = Place { depth: place.depth + 1, is_in_digest: false, ..place };
            holds_attachment(header.body.unwrap_or_default(), inside)
        }
        // These wrap a message, or a piece of one, in a form that is not read here.
        ("message", "partial") | ("application", "pkcs7-mime" | "x-pkcs7-mime") => {
            Err(NoAnswer::PartlyUnread)
        }
        // A message that is cut short in its header may have gone on to declare parts.
        _ if header.body.is_none() && !place.is_in_multipart => Err(NoAnswer::Damaged),
        _ => Ok(false),
    }
}

fn multipart_holds_attachment(header: &Header<'_>, subtype: &str, place: Place) -> Result<bool> {
    let is_in_digest = subtype == "digest";
    let inside = Place { depth: place.depth + 1, is_in_multipart: true, is_in_digest };
    let boundary = header.boundary().unwrap_or_default().trim_ascii_end();
    let (parts, is_closed) = split_multipart(header.body.unwrap_or_default(), boundary.as_bytes());
    // Only the outermost multipart has to be closed, to show that the message is not cut short.
    let is_complete = !parts.is_empty() && (is_closed || place.is_in_multipart);
    if any_item(parts, |part| holds_attachment(part, inside))? {
        Ok(true)
    } else if subtype == "encrypted" {
        Err(NoAnswer::Unsupported("an encrypted message"))
    } else if is_complete {
        Ok(false)
    } else {
        Err(NoAnswer::Damaged)
    }
}

/// Returns the parts, and whether the closing boundary follows them. A boundary is a whole line,
/// since a nested multipart's boundary often starts with the outer one.
fn split_multipart<'a>(body: &'a [u8], boundary: &[u8]) -> (Vec<&'a [u8]>, bool) {
    let mut parts = Vec::new();
    let mut part_start = None;
    let mut line_end = 0;
    for line in lines(body) {
        let line_start = line_end;
        line_end += line.len();
        let after_dashes = line.trim_ascii_end().strip_prefix(b"--");
        let Some(suffix @ (b"" | b"--")) =
            after_dashes.and_then(|rest| rest.strip_prefix(boundary))
        else {
            continue;
        };
        parts.extend(part_start.and_then(|start| body.get(start..line_start)));
        if suffix == b"--" {
            return (parts, true);
        }
        part_start = Some(line_end);
    }
    parts.extend(part_start.and_then(|start| body.get(start..)));
    (parts, false)
}
