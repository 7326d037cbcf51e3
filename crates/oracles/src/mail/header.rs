//! The header of a message or of a MIME part, as far as it says what the part is.

use mail_parser::parsers::MessageStream;
use mail_parser::{ContentType, HeaderName, HeaderValue};

#[derive(Default)]
pub(super) struct Header<'a> {
    /// Whether it has a field that shows it to be mail. Other formats have `name: value` lines too.
    pub(super) has_usual_field: bool,
    /// What follows the empty line that ends the header. `None` if there is no such line.
    pub(super) body: Option<&'a [u8]>,
    content_type: Option<ContentType<'static>>,
    disposition: Option<ContentType<'static>>,
    transfer_encoding: Option<ContentType<'static>>,
}

impl<'a> Header<'a> {
    /// Parses only three fields. The crate's parsers for the others would add to the binary, and
    /// the one for dates can read past the header's end.
    pub(super) fn read(part: &'a [u8]) -> Self {
        let mut header = Self::default();
        let mut stream = MessageStream::new(part);
        while !stream.is_eof() {
            if stream.try_skip(b"\n") || stream.try_skip(b"\r\n") {
                header.body = part.get(stream.offset()..);
                break;
            }
            let Some(name) = stream.parse_header_name() else { continue };
            let start = stream.offset();
            stream.parse_and_ignore();
            header.has_usual_field |= is_usual(&name);
            let field = match name {
                HeaderName::ContentType => &mut header.content_type,
                HeaderName::ContentDisposition => &mut header.disposition,
                HeaderName::ContentTransferEncoding => &mut header.transfer_encoding,
                _ => continue,
            };
            // The first of a repeated field is the one that counts.
            if field.is_none() {
                *field = part.get(start..stream.offset()).and_then(parse_value);
            }
        }
        header
    }

    /// Returns the type and the subtype, in lower case.
    pub(super) fn media_type(&self) -> Option<(&str, &str)> {
        let content_type = self.content_type.as_ref()?;
        Some((content_type.ctype(), content_type.subtype()?))
    }

    pub(super) fn boundary(&self) -> Option<&str> {
        self.content_type.as_ref()?.attribute("boundary")
    }

    pub(super) fn marks_attachment(&self) -> bool {
        self.disposition.as_ref().is_some_and(ContentType::is_attachment)
    }

    pub(super) fn has_file_name(&self) -> bool {
        self.disposition.as_ref().is_some_and(|field| field.has_attribute("filename"))
            || self.content_type.as_ref().is_some_and(|field| field.has_attribute("name"))
    }

    pub(super) fn is_body_encoded(&self) -> bool {
        let encoding = self.transfer_encoding.as_ref().map(ContentType::ctype);
        matches!(encoding, Some("base64" | "quoted-printable"))
    }
}

fn is_usual(name: &HeaderName<'_>) -> bool {
    use HeaderName::{ContentType, Date, From, MessageId, MimeVersion, Received, Subject, To};
    matches!(name, From | To | Subject | Date | MessageId | Received | MimeVersion | ContentType)
}

/// Parses `token; name=value; …`, with the comments and encodings of RFC 2045 and 2231.
fn parse_value(folded: &[u8]) -> Option<ContentType<'static>> {
    // The crate drops a value that starts on a new line, and all values if the token is missing.
    let token: &[u8] = if folded.trim_ascii_start().starts_with(b";") { b"none" } else { b"" };
    let mut line = [token, folded].concat();
    line.retain(|byte| !matches!(byte, b'\r' | b'\n'));
    line.push(b'\n');
    match MessageStream::new(&line).parse_content_type().into_owned() {
        HeaderValue::ContentType(value) => Some(value),
        _ => None,
    }
}
