//! A response's body, with its content codings undone as it arrives.

use std::io::{self, ErrorKind};

use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

use crate::decoder::{Coding, Decoder};
use crate::error::{Error, host_of};

/// The codings that can be undone while a stream flows. `zstd` is read too, but only whole.
pub const ACCEPTED_ENCODINGS: &str = "gzip, deflate, br";
const MAX_CODINGS: usize = 3;
/// One chunk can hold many messages, so the limit on the output applies to this much input.
const PIECE_BYTES: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub struct Body {
    response: Response,
    /// In the order in which they apply.
    decoders: Vec<Decoder>,
    /// The last chunk, and how much of it has been decoded.
    chunk: Vec<u8>,
    position: usize,
    has_ended: bool,
    limit: usize,
}

impl Body {
    /// `limit` is the size of the largest message in the body, after decoding.
    pub fn new(response: Response, limit: usize) -> Self {
        let lines = response.headers().get_all(CONTENT_ENCODING).iter();
        let names = lines.filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(','));
        // A name that is no coding, such as `identity` or `utf-8`, changes nothing.
        let codings = names.filter_map(Coding::named).take(MAX_CODINGS);
        let mut decoders: Vec<_> =
            codings.map(|coding| Decoder::Waiting { coding, limit }).collect();
        decoders.reverse();
        Self { response, decoders, chunk: Vec::new(), position: 0, has_ended: false, limit }
    }

    /// Returns the next decoded bytes, of which there may be none, or `None` at the end.
    pub async fn next_bytes(&mut self) -> Result<Option<Vec<u8>>, Error> {
        if self.has_ended {
            return Ok(None);
        }
        if self.position == self.chunk.len() {
            match self.response.chunk().await {
                Ok(Some(chunk)) if self.decoders.is_empty() => return Ok(Some(chunk.into())),
                Ok(Some(chunk)) => self.chunk = chunk.into(),
                Ok(None) => {
                    self.chunk.clear();
                    self.has_ended = true;
                }
                Err(_) => return Err(Error::CutShort(host_of(self.response.url()))),
            }
            self.position = 0;
        }
        match self.decode_piece() {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(self.too_large()),
            Err(_) => Err(Error::BadEncoding(host_of(self.response.url()))),
        }
    }

    /// Reads the whole body, without its byte order mark.
    pub async fn read_all(mut self) -> Result<Vec<u8>, Error> {
        let mut all = Vec::new();
        while let Some(bytes) = self.next_bytes().await? {
            if all.len() + bytes.len() > self.limit {
                return Err(self.too_large());
            }
            all.extend(bytes);
        }
        if all.starts_with(BYTE_ORDER_MARK) {
            all.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(all)
    }

    fn decode_piece(&mut self) -> io::Result<Vec<u8>> {
        let end = self.chunk.len().min(self.position + PIECE_BYTES);
        let mut bytes = self.chunk[self.position..end].to_vec();
        self.position = end;
        for decoder in &mut self.decoders {
            bytes = decoder.feed(&bytes)?;
            if self.has_ended {
                bytes.extend(decoder.finish()?);
            }
        }
        Ok(bytes)
    }

    fn too_large(&self) -> Error {
        Error::TooLarge(self.limit as u64)
    }
}
