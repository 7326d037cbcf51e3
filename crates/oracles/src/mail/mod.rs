//! Questions about e-mail messages.

mod header;

use self::header::Header;
use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;

/// How deeply multiparts and forwarded messages may nest.
const MAX_DEPTH: usize = 64;
/// A message's header has at least one of these fields.
const USUAL_FIELDS: &str = "from to subject date message-id received mime-version content-type";
/// What each message of an mbox file starts with. Some programs save a single message so.
const MBOX_SEPARATOR: &[u8] = b"From ";

pub(crate) const EML: Family = Family {
    manifests: include_str!("../../manifests/eml.toml"),
    questions: &[("eml.has-attachment", has_attachment)],
};

fn has_attachment(file: &[u8]) -> Result<bool> {
    let message = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file).trim_ascii_start();
    let first_line = lines(message).next().unwrap_or_default();
    let is_mbox = first_line.starts_with(MBOX_SEPARATOR);
    if !is_mbox && header::field(first_line).is_none() {
        return Err(NoAnswer::OtherFormat);
    }
    let (header, body) = Header::split(message);
    if !USUAL_FIELDS.split(' ').any(|name| header.has(name)) {
        return Err(NoAnswer::OtherFormat);
    }
    if is_mbox && holds_another_message(body) {
        return Err(NoAnswer::Unsupported("a mailbox of several messages"));
    }
    holds_attachment(message, Place::default())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn holds_another_message(body: &[u8]) -> bool {
    let mut pairs = lines(body).zip(lines(body).skip(1));
    pairs.any(|(line, next)| line.starts_with(MBOX_SEPARATOR) && header::field(next).is_some())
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
    let (header, body) = Header::split(part);
    let disposition = header.structured("content-disposition");
    if disposition.token == "attachment" {
        return Ok(true);
    }
    let content_type = header.structured("content-type");
    let default_type = if place.is_in_digest { "message/rfc822" } else { "text/plain" };
    let media_type =
        if content_type.token.contains('/') { &content_type.token } else { default_type };
    if media_type.starts_with("multipart/") {
        return multipart_holds_attachment(
            media_type,
            &content_type.parameter("boundary"),
            body,
            place,
        );
    }
    if !disposition.parameter("filename").is_empty() || !content_type.parameter("name").is_empty() {
        return Ok(!media_type.starts_with("text/"));
    }
    match media_type {
        "message/rfc822" | "message/global" | "message/news" => {
            let encoding = header.structured("content-transfer-encoding").token;
            if matches!(encoding.as_str(), "base64" | "quoted-printable") {
                return Err(NoAnswer::Unsupported("a forwarded message that is encoded"));
            }
            holds_attachment(body, Place { depth: place.depth + 1, is_in_digest: false, ..place })
        }
        // These wrap a message, or a piece of one, in a form that is not read here.
        "message/partial" | "application/pkcs7-mime" | "application/x-pkcs7-mime" => {
            Err(NoAnswer::PartlyUnread)
        }
        _ => Ok(false),
    }
}

fn multipart_holds_attachment(
    media_type: &str,
    boundary: &[u8],
    body: &[u8],
    place: Place,
) -> Result<bool> {
    let is_in_digest = media_type == "multipart/digest";
    let inside = Place { depth: place.depth + 1, is_in_multipart: true, is_in_digest };
    let (parts, is_closed) = split_multipart(body, boundary.trim_ascii_end());
    // Only the outermost multipart has to be closed, to show that the message is not cut short.
    let is_complete = !parts.is_empty() && (is_closed || place.is_in_multipart);
    if any_item(parts, |part| holds_attachment(part, inside))? {
        Ok(true)
    } else if media_type == "multipart/encrypted" {
        Err(NoAnswer::Encrypted)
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
