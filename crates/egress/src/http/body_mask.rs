//! Masks a response's body, and holds nothing back at the end of a message within that body.

use std::borrow::Cow;

use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use super::error::Error;
use crate::failure::Malformed;
use crate::mask::Mask;

/// The types of body in which each message follows one byte of flags and four of length.
const ENVELOPED_TYPES: [&str; 3] =
    ["application/grpc", "application/grpc-web", "application/connect"];
const PREFIX_BYTES: usize = 5;
const COMPRESSED: u8 = 0x01;
/// The flags of the last message, in Connect and in gRPC-Web.
const LAST_MESSAGE: u8 = 0x02 | 0x80;

pub(super) enum BodyMask {
    None,
    /// No key holds a line break, so lines and events are passed on as soon as they are complete.
    Stream(Mask),
    Messages(Messages),
}

impl BodyMask {
    pub(super) fn new(mask: Mask, headers: &HeaderMap) -> Self {
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let base_type = content_type.and_then(|text| text.split(['+', ';']).next());
        let base_type = base_type.unwrap_or_default().trim().to_ascii_lowercase();
        if ENVELOPED_TYPES.contains(&base_type.as_str()) {
            Self::Messages(Messages { mask, prefix: Vec::new(), remaining_bytes: 0 })
        } else {
            Self::Stream(mask)
        }
    }

    /// Takes the body's next bytes, and returns those that can be passed on by now.
    pub(super) fn feed<'a>(&mut self, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
        Ok(match self {
            Self::None => bytes.into(),
            Self::Stream(mask) => mask.feed(bytes).into(),
            Self::Messages(messages) => messages.feed(bytes)?.into(),
        })
    }

    /// Returns the bytes that are still withheld when the body ends.
    pub(super) fn finish(&mut self) -> Vec<u8> {
        match self {
            Self::None => Vec::new(),
            Self::Stream(mask) => mask.finish(),
            Self::Messages(messages) => messages.mask.finish(),
        }
    }
}

/// The progress through a body of enveloped messages.
pub(super) struct Messages {
    mask: Mask,
    /// As much of the next message's prefix as has arrived.
    prefix: Vec<u8>,
    /// How much of the present message is still to come.
    remaining_bytes: usize,
}

impl Messages {
    fn feed(&mut self, mut bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let mut passed = Vec::with_capacity(bytes.len());
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(self.advance(bytes)?);
            // A prefix is masked too, since a body may only claim to hold messages.
            passed.extend(self.mask.feed(part));
            let has_message_ended = self.prefix.is_empty() && self.remaining_bytes == 0;
            if has_message_ended {
                passed.extend(self.mask.finish());
            }
            bytes = rest;
        }
        Ok(passed)
    }

    /// Moves over as many of `bytes` as belong to the present prefix or message, and counts them.
    fn advance(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        if self.remaining_bytes > 0 {
            let length = bytes.len().min(self.remaining_bytes);
            self.remaining_bytes -= length;
            return Ok(length);
        }
        let length = bytes.len().min(PREFIX_BYTES - self.prefix.len());
        self.prefix.extend_from_slice(&bytes[..length]);
        if let Some(&flags) = self.prefix.first() {
            check_flags(flags)?;
        }
        if let [_flags, a, b, c, d] = self.prefix[..] {
            self.remaining_bytes = u32::from_be_bytes([a, b, c, d]) as usize;
            self.prefix.clear();
        }
        Ok(length)
    }
}

/// Nothing is held back at the end of a message, so text must never pass for the next prefix.
fn check_flags(flags: u8) -> Result<(), Error> {
    match flags & !LAST_MESSAGE {
        0 => Ok(()),
        COMPRESSED => Err(Error::Compressed),
        _ => Err(Malformed::Frame.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask_for(content_type: &str) -> BodyMask {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
        BodyMask::new(Mask::new(["sk-123".to_owned()].into_iter()), &headers)
    }

    #[test]
    fn a_whole_message_passes_at_once_and_masked_however_it_is_cut() {
        let body = b"\0\0\0\0\0\0\0\0\0\x0ask-123 yes\x80\0\0\0\x03yes";
        for content_type in ["application/grpc", "application/grpc-web+proto"] {
            for size in 1..=body.len() {
                let mut mask = mask_for(content_type);
                let parts = body.chunks(size).flat_map(|part| mask.feed(part).unwrap().to_vec());
                assert_eq!(
                    Vec::from_iter(parts),
                    b"\0\0\0\0\0\0\0\0\0\x0a****** yes\x80\0\0\0\x03yes"
                );
            }
        }
    }

    #[test]
    fn a_compressed_message_or_text_in_place_of_one_is_refused() {
        let feed = |bytes| mask_for("application/grpc").feed(bytes);
        assert!(matches!(feed(b"\x01\0\0\0\x01a"), Err(Error::Compressed)));
        assert!(matches!(feed(b"sk-123"), Err(Error::Malformed(_))));
        assert!(feed(b"\0\0\0\0\x01a").is_ok());
    }
}
