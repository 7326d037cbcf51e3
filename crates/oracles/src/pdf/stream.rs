//! Decompresses a PDF's streams.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use lopdf::Stream;

use crate::answer::{NoAnswer, Result};

const MAX_STREAM_BYTES: usize = 256 << 20;
/// Every filter encodes empty content in fewer bytes than this.
const MIN_NON_EMPTY_STREAM_BYTES: usize = 32;

/// Returns a stream's content, or an error if the stream is damaged.
pub(super) fn decompress(stream: &Stream) -> Result<Vec<u8>> {
    let is_only_deflated = stream.filters().is_ok_and(|filters| filters == [b"FlateDecode"]);
    if is_only_deflated && !stream.dict.has(b"DecodeParms") && !stream.content.is_empty() {
        return inflate(&stream.content);
    }
    let content = stream.get_plain_content_with_limit(MAX_STREAM_BYTES)?;
    // A filter of `lopdf` can give up without an error, and then returns nothing.
    if content.is_empty() && stream.content.len() >= MIN_NON_EMPTY_STREAM_BYTES {
        return Err(NoAnswer::Damaged);
    }
    Ok(content)
}

/// Inflates the commonest kind of stream without `lopdf`, which would hide damage.
fn inflate(compressed: &[u8]) -> Result<Vec<u8>> {
    let mut content = Vec::with_capacity(compressed.len() * 4);
    ZlibDecoder::new(compressed).take(MAX_STREAM_BYTES as u64).read_to_end(&mut content)?;
    if content.len() >= MAX_STREAM_BYTES {
        return Err(NoAnswer::LimitExceeded);
    }
    Ok(content)
}
