//! Finds where the body of an HTTP/1 message ends, and copies the body.

use httparse::Status;
use hyper::HeaderMap;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use tokio::io::AsyncBufReadExt;

use super::body_mask::BodyMask;
use super::error::Error;
use super::exchange::remove_forbidden_trailers;
use super::head::{self, Fields, Parsed, RequestHead};
use crate::failure::Malformed;
use crate::mask::Mask;
use crate::stream::{Reader, Writer, send};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    Length(u64),
    Chunked,
    UntilClosed,
}

impl Framing {
    pub(super) const EMPTY: Self = Self::Length(0);

    /// Refuses whatever a server might measure differently, since the server would then take a
    /// part of the body for a request that the relay has not checked.
    pub(super) fn of_request(request: &mut RequestHead) -> Result<Self, Malformed> {
        let headers = &mut request.fields.map;
        let length = normalise_length(headers)?;
        let codings = Vec::from_iter(headers.get_all(TRANSFER_ENCODING));
        let is_chunked = match codings[..] {
            [] => return Ok(Self::Length(length.unwrap_or(0))),
            [only] => only.as_bytes().eq_ignore_ascii_case(b"chunked"),
            _ => false,
        };
        // HTTP/1.0 has no chunks.
        if is_chunked && length.is_none() && request.minor_version == 1 {
            Ok(Self::Chunked)
        } else {
            Err(Malformed::Length)
        }
    }

    /// The framing of a response whose status and request allow it a body.
    pub(super) fn of_response(headers: &mut HeaderMap) -> Result<Self, Malformed> {
        let Some(codings) = headers.get_all(TRANSFER_ENCODING).iter().next_back() else {
            return Ok(normalise_length(headers)?.map_or(Self::UntilClosed, Self::Length));
        };
        let last = codings.as_bytes().rsplit(|byte| *byte == b',').next().unwrap_or_default();
        let is_chunked = last.trim_ascii().eq_ignore_ascii_case(b"chunked");
        headers.remove(CONTENT_LENGTH);
        Ok(if is_chunked { Self::Chunked } else { Self::UntilClosed })
    }
}

/// Reads `Content-Length`, whose values must all agree, and leaves one plain number in their place.
fn normalise_length(headers: &mut HeaderMap) -> Result<Option<u64>, Malformed> {
    let mut agreed = None;
    for value in headers.get_all(CONTENT_LENGTH) {
        for number in value.to_str().or(Err(Malformed::Length))?.split(',').map(str::trim) {
            let length: u64 = number.parse().or(Err(Malformed::Length))?;
            if number.starts_with('+') || agreed.is_some_and(|earlier| earlier != length) {
                return Err(Malformed::Length);
            }
            agreed = Some(length);
        }
    }
    if let Some(length) = agreed {
        headers.insert(CONTENT_LENGTH, length.into());
    }
    Ok(agreed)
}

/// One body on its way.
pub(super) struct Body<'a> {
    pub(super) framing: Framing,
    pub(super) mask: BodyMask,
    pub(super) trailers_mask: Option<&'a Mask>,
}

impl Body<'_> {
    /// Passes each part on as it arrives.
    pub(super) async fn copy(
        mut self,
        from: &mut Reader<'_>,
        to: &mut Writer<'_>,
    ) -> Result<(), Error> {
        match self.framing {
            Framing::Length(length) => {
                self.copy_bytes(length, from, to).await?;
                self.send_withheld(to).await
            }
            Framing::Chunked => self.copy_chunks(from, to).await,
            Framing::UntilClosed => match self.copy_bytes(u64::MAX, from, to).await {
                Err(error) if error.is_end_of_stream() => self.send_withheld(to).await,
                result => result,
            },
        }
    }

    async fn copy_chunks(
        &mut self,
        from: &mut Reader<'_>,
        to: &mut Writer<'_>,
    ) -> Result<(), Error> {
        loop {
            let length = head::read(from, parse_chunk_size).await?;
            if length == 0 {
                break;
            }
            self.copy_bytes(length, from, to).await?;
            head::read(from, parse_line_end).await?;
        }
        self.send_withheld(to).await?;

        let mut trailers = head::read(from, Fields::parse).await?;
        remove_forbidden_trailers(&mut trailers.map);
        let mut trailers = trailers.to_bytes();
        if let Some(mask) = self.trailers_mask {
            mask.apply(&mut trailers);
        }
        Ok(send(to, &[b"0\r\n", &trailers[..]].concat()).await?)
    }

    async fn copy_bytes(
        &mut self,
        mut remaining: u64,
        from: &mut Reader<'_>,
        to: &mut Writer<'_>,
    ) -> Result<(), Error> {
        while remaining > 0 {
            let available = from.fill_buf().await?;
            if available.is_empty() {
                return Err(Error::end_of_stream());
            }
            let length = remaining.min(available.len() as u64) as usize;
            let masked = self.mask.feed(&available[..length])?;
            self.send_part(&masked, to).await?;
            from.consume(length);
            remaining -= length as u64;
        }
        Ok(())
    }

    async fn send_withheld(&mut self, to: &mut Writer<'_>) -> Result<(), Error> {
        let withheld = self.mask.finish();
        self.send_part(&withheld, to).await
    }

    async fn send_part(&self, part: &[u8], to: &mut Writer<'_>) -> Result<(), Error> {
        // An empty chunk would end the body.
        if part.is_empty() {
            return Ok(());
        }
        if self.framing == Framing::Chunked {
            let size = format!("{:x}\r\n", part.len());
            return Ok(send(to, &[size.as_bytes(), part, b"\r\n"].concat()).await?);
        }
        Ok(send(to, part).await?)
    }
}

fn parse_chunk_size(bytes: &[u8]) -> Parsed<u64> {
    // `httparse` would take a line with no digit for the last chunk.
    if bytes.first().is_some_and(|byte| !byte.is_ascii_hexdigit()) {
        return Err(Malformed::Chunk);
    }
    match httparse::parse_chunk_size(bytes).or(Err(Malformed::Chunk))? {
        Status::Complete(parsed) => Ok(Some(parsed)),
        Status::Partial => Ok(None),
    }
}

fn parse_line_end(bytes: &[u8]) -> Parsed<()> {
    match bytes {
        [] | [b'\r'] => Ok(None),
        [b'\r', b'\n', ..] => Ok(Some((2, ()))),
        _ => Err(Malformed::Chunk),
    }
}
