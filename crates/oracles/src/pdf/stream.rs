//! Decodes a PDF's streams. `lopdf` would hide damage, so it gets only data that has been checked.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};
use std::slice;

use flate2::bufread::{DeflateDecoder, ZlibDecoder};
use lopdf::{DecompressError, Dictionary, Document, Error, Object, Stream};
use weezl::decode::Decoder as LzwDecoder;
use weezl::{BitOrder, LzwStatus};

use super::resolver::Resolver;
use super::syntax::is_white_space;
use crate::answer::{NoAnswer, Result};

pub(super) const MAX_STREAM_BYTES: usize = 256 << 20;
const ZLIB_HEADER_BYTES: usize = 2;
const LZW_LITERAL_BITS: u8 = 8;
const LZW_BUFFER_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filter {
    Flate,
    Lzw,
    Ascii85,
    Crypt,
    Ccitt,
    Jbig2,
    Jpeg,
    Jpeg2000,
    /// A filter that `lopdf` checks itself, or does not know.
    Other,
}

impl Filter {
    fn named(name: &Object) -> Self {
        match name.as_name().unwrap_or_default() {
            b"FlateDecode" | b"Fl" => Self::Flate,
            b"LZWDecode" | b"LZW" => Self::Lzw,
            b"ASCII85Decode" | b"A85" => Self::Ascii85,
            b"Crypt" => Self::Crypt,
            b"CCITTFaxDecode" | b"CCF" => Self::Ccitt,
            b"JBIG2Decode" => Self::Jbig2,
            b"DCTDecode" | b"DCT" => Self::Jpeg,
            b"JPXDecode" => Self::Jpeg2000,
            _ => Self::Other,
        }
    }

    fn is_for_images(self) -> bool {
        matches!(self, Self::Ccitt | Self::Jbig2 | Self::Jpeg | Self::Jpeg2000)
    }
}

/// Replaces the references among each stream's filters and their parameters by their targets, so
/// that a stream can be decoded by itself.
pub(super) fn resolve_filters(document: &mut Document) {
    // A stream among the parameters is only for an image filter, and is too large to copy.
    let look_up = |id| match document.objects.get(&id)? {
        Object::Stream(_) => Some(Object::Null),
        other => Some(other.clone()),
    };
    let mut changes = Vec::new();
    for (id, object) in &document.objects {
        let Object::Stream(stream) = object else { continue };
        for key in ["Filter", "DecodeParms"] {
            let Ok(value) = stream.dict.get(key.as_bytes()) else { continue };
            let mut resolver = Resolver::new(look_up);
            if let Ok(resolved) = resolver.resolve(value.clone())
                && resolver.references > 0
            {
                changes.push((*id, key, resolved));
            }
        }
    }
    for (id, key, resolved) in changes {
        if let Some(Object::Stream(stream)) = document.objects.get_mut(&id) {
            stream.dict.set(key, resolved);
        }
    }
}

/// Returns the elements of the array under `key`, or else the single value there.
fn listed<'a>(stream: &'a Stream, key: &[u8]) -> &'a [Object] {
    match stream.dict.get(key) {
        Ok(Object::Array(elements)) => elements,
        Ok(Object::Null) | Err(_) => &[],
        Ok(single) => slice::from_ref(single),
    }
}

pub(super) fn filters(stream: &Stream) -> Vec<Filter> {
    listed(stream, b"Filter").iter().map(Filter::named).collect()
}

/// Returns a stream's content, or an error if the stream is damaged.
pub(super) fn decompress(stream: &Stream) -> Result<Vec<u8>> {
    let names = listed(stream, b"Filter");
    if names.len() > Stream::MAX_FILTERS {
        return Err(NoAnswer::LimitExceeded);
    }
    let mut data = Cow::Borrowed(stream.content.as_slice());
    for (index, name) in names.iter().enumerate() {
        let parameters =
            listed(stream, b"DecodeParms").get(index).and_then(|keys| keys.as_dict().ok());
        data = Cow::Owned(decode(&data, name, parameters.cloned().unwrap_or_default())?);
    }
    Ok(data.into_owned())
}

/// Returns whether a stream's data does not fit its filters. Image formats are not decoded.
pub(super) fn is_undecodable(stream: &Stream) -> Result<bool> {
    let filters = filters(stream);
    if filters.is_empty() || filters.iter().any(|filter| filter.is_for_images()) {
        return Ok(false);
    }
    // The commonest kind can be checked without keeping its content, whatever its size.
    if filters == [Filter::Flate] {
        return Ok(inflate(&stream.content, |reader| io::copy(reader, &mut io::sink())).is_err());
    }
    match decompress(stream) {
        Ok(_) => Ok(false),
        Err(NoAnswer::Damaged) => Ok(true),
        Err(reason) => Err(reason),
    }
}

/// Applies one filter.
fn decode(data: &[u8], name: &Object, parameters: Dictionary) -> Result<Vec<u8>> {
    match Filter::named(name) {
        // Loading has already decrypted the stream.
        Filter::Crypt => return Ok(data.to_vec()),
        Filter::Flate => {
            let content = inflate_within_limit(data)?;
            if !parameters.has(b"Predictor") {
                return Ok(content);
            }
        }
        Filter::Lzw => check_lzw(data, &parameters)?,
        Filter::Ascii85 => check_ascii85(data)?,
        _ => {}
    }
    let mut keys = Dictionary::new();
    keys.set("Filter", Object::Name(name.as_name()?.to_vec()));
    keys.set("DecodeParms", parameters);
    let content = Stream::new(keys, data.to_vec()).get_plain_content_with_limit(MAX_STREAM_BYTES);
    content.map_err(reason_for)
}

pub(super) fn reason_for(error: Error) -> NoAnswer {
    match error {
        Error::Decompress(DecompressError::MemoryLimitExceeded { .. }) => NoAnswer::LimitExceeded,
        _ => NoAnswer::Damaged,
    }
}

fn inflate_within_limit(compressed: &[u8]) -> Result<Vec<u8>> {
    let content = inflate(compressed, |reader| {
        let mut content = Vec::new();
        reader.take(MAX_STREAM_BYTES as u64).read_to_end(&mut content)?;
        Ok(content)
    })?;
    if content.len() >= MAX_STREAM_BYTES {
        return Err(NoAnswer::LimitExceeded);
    }
    Ok(content)
}

/// Lets `read` consume the inflated data.
fn inflate<T>(compressed: &[u8], read: impl Fn(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
    if compressed.trim_ascii().is_empty() {
        return read(&mut io::empty());
    }
    match read(&mut ZlibDecoder::new(compressed)) {
        // Some producers leave out the checksum. Nothing is lost if the last block is there.
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            read(&mut DeflateDecoder::new(compressed.get(ZLIB_HEADER_BYTES..).ok_or(error)?))
        }
        result => result,
    }
}

fn check_lzw(mut data: &[u8], parameters: &Dictionary) -> Result<()> {
    let mut decoder = match parameters.get(b"EarlyChange") {
        Ok(Object::Integer(0)) => LzwDecoder::new(BitOrder::Msb, LZW_LITERAL_BITS),
        _ => LzwDecoder::with_tiff_size_switch(BitOrder::Msb, LZW_LITERAL_BITS),
    };
    let mut buffer = [0; LZW_BUFFER_BYTES];
    loop {
        let step = decoder.decode_bytes(data, &mut buffer);
        data = data.get(step.consumed_in..).unwrap_or_default();
        match step.status {
            Ok(LzwStatus::Ok) => {}
            // Readers accept data that stops without the code for its end.
            Ok(LzwStatus::Done | LzwStatus::NoProgress) => return Ok(()),
            Err(_) => return Err(NoAnswer::Damaged),
        }
    }
}

fn check_ascii85(data: &[u8]) -> Result<()> {
    let mut digits = data.iter().copied().take_while(|&byte| byte != b'~');
    let is_valid = digits.all(|byte| matches!(byte, b'!'..=b'u' | b'z') || is_white_space(byte));
    if is_valid { Ok(()) } else { Err(NoAnswer::Damaged) }
}
