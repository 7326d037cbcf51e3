//! Reads the heads and trailers of HTTP/1, and writes them anew, so that the other side cannot
//! understand them in another way than the relay did.

use std::collections::HashMap;

use httparse::{EMPTY_HEADER, ParserConfig, Status};
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode, Uri};
use tokio::io::AsyncBufReadExt;

use super::error::Error;
use crate::failure::Malformed;
use crate::mask::Mask;
use crate::stream::Reader;

pub(crate) const MAX_HEADERS: usize = 512;
pub(super) const MAX_HEAD_BYTES: usize = 512 * 1024;
/// How much is copied at a time for the parser. Most heads are shorter.
const STEP_BYTES: usize = 4096;

/// What was parsed and its length in bytes, or `None` if more bytes are needed.
pub(super) type Parsed<T> = Result<Option<(usize, T)>, Malformed>;

/// Reads exactly the bytes that `parse` needs, and leaves what follows them in `from`.
pub(super) async fn read<T>(
    from: &mut Reader<'_>,
    parse: fn(&[u8]) -> Parsed<T>,
) -> Result<T, Error> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_HEAD_BYTES {
        let available = from.fill_buf().await?;
        if available.is_empty() {
            return Err(Error::end_of_stream());
        }
        let consumed = bytes.len();
        let step = available.len().min(STEP_BYTES).min(MAX_HEAD_BYTES - consumed);
        bytes.extend_from_slice(&available[..step]);
        if let Some((length, parsed)) = parse(&bytes)? {
            from.consume(length.saturating_sub(consumed));
            return Ok(parsed);
        }
        from.consume(step);
    }
    Err(Malformed::TooLong.into())
}

pub(super) struct RequestHead {
    pub(super) method: Method,
    pub(super) target: Uri,
    pub(super) minor_version: u8,
    pub(super) fields: Fields,
}

impl RequestHead {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut headers = vec![EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        let Status::Complete(length) = request.parse(bytes)? else { return Ok(None) };
        let head = Self {
            method: request.method.unwrap_or_default().parse().or(Err(Malformed::FirstLine))?,
            target: request.path.unwrap_or_default().parse().or(Err(Malformed::FirstLine))?,
            minor_version: request.version.unwrap_or_default(),
            fields: Fields::new(request.headers)?,
        };
        // In any other request, a server would take a bare name for a path, and see no host.
        let is_bare_name = head.target.host().is_some() && head.target.scheme().is_none();
        if is_bare_name && head.method != Method::CONNECT {
            return Err(Malformed::FirstLine);
        }
        Ok(Some((length, head)))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let line = format!("{} {} HTTP/1.{}\r\n", self.method, self.target, self.minor_version);
        [line.into_bytes(), self.fields.to_bytes()].concat()
    }
}

pub(super) struct ResponseHead {
    minor_version: u8,
    pub(super) status: StatusCode,
    reason: String,
    pub(super) fields: Fields,
}

impl ResponseHead {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut headers = vec![EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        let status = ParserConfig::default()
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .parse_response(&mut response, bytes)?;
        let Status::Complete(length) = status else { return Ok(None) };
        let code = response.code.unwrap_or_default();
        let head = Self {
            minor_version: response.version.unwrap_or_default(),
            status: StatusCode::from_u16(code).or(Err(Malformed::FirstLine))?,
            reason: response.reason.unwrap_or_default().to_owned(),
            fields: Fields::new(response.headers)?,
        };
        Ok(Some((length, head)))
    }

    pub(super) fn to_bytes(&self, mask: Option<&Mask>) -> Vec<u8> {
        let start = format!("HTTP/1.{} {} ", self.minor_version, self.status.as_str());
        let mut rest = [self.reason.as_bytes(), b"\r\n", &self.fields.to_bytes()].concat();
        if let Some(mask) = mask {
            mask.apply(&mut rest);
        }
        [start.into_bytes(), rest].concat()
    }
}

/// Headers or trailers.
#[derive(Default)]
pub(super) struct Fields {
    pub(super) map: HeaderMap,
    /// Each name as its sender wrote it, since some programs depend on the case.
    spellings: HashMap<HeaderName, String>,
}

impl Fields {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut headers = vec![EMPTY_HEADER; MAX_HEADERS];
        match httparse::parse_headers(bytes, &mut headers)? {
            Status::Complete((length, headers)) => Ok(Some((length, Self::new(headers)?))),
            Status::Partial => Ok(None),
        }
    }

    fn new(headers: &[httparse::Header<'_>]) -> Result<Self, Malformed> {
        let mut fields = Self::default();
        for header in headers {
            let name: HeaderName = header.name.parse().or(Err(Malformed::Field))?;
            // A response's value may be folded over several lines.
            let mut unfolded = header.value.to_vec();
            unfolded.retain(|byte| !matches!(byte, b'\r' | b'\n'));
            let value = HeaderValue::from_bytes(&unfolded).or(Err(Malformed::Field))?;
            fields.map.try_append(&name, value).or(Err(Malformed::TooLong))?;
            fields.spellings.insert(name, header.name.to_owned());
        }
        Ok(fields)
    }

    /// One line for each field, and the empty line that ends them.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (name, value) in &self.map {
            let name = self.spellings.get(name).map_or(name.as_str(), String::as_str);
            for part in [name.as_bytes(), b": ", value.as_bytes(), b"\r\n"] {
                bytes.extend_from_slice(part);
            }
        }
        bytes.extend_from_slice(b"\r\n");
        bytes
    }
}
