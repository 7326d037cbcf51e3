//! Masks what a server sends on a WebSocket, message by message.

use tokio::io::AsyncReadExt;

use super::body::{Body, Framing};
use super::body_mask::BodyMask;
use super::error::Error;
use crate::failure::Malformed;
use crate::mask::Mask;
use crate::stream::{Reader, Writer, send};

/// The bits of a frame's first byte.
const FINAL: u8 = 0x80;
const EXTENSIONS: u8 = 0x70;
const CONTROL: u8 = 0x08;
/// The first byte of a frame that continues a message, and does not end it.
const CONTINUATION: u8 = 0;
/// In a frame's second byte, these say that the length follows.
const LENGTH_IN_2_BYTES: u8 = 126;
const LENGTH_IN_8_BYTES: u8 = 127;
const MAX_FRAGMENT_BYTES: u64 = 64 * 1024;

/// Copies frames until an error, which includes the end of the stream.
///
/// What may be the start of a key moves to the next frame of its message, and the last frame
/// holds nothing back.
pub(super) async fn copy_masked(
    from: &mut Reader<'_>,
    to: &mut Writer<'_>,
    unused_mask: &Mask,
) -> Result<(), Error> {
    let mut message_mask = unused_mask.clone();
    loop {
        let (first_byte, length) = read_header(from).await?;
        if first_byte & FINAL == 0 {
            copy_fragment(from, to, first_byte, length, &mut message_mask).await?;
            continue;
        }
        // A control frame may come between the frames of a message, and is no part of it.
        let mask = if first_byte & CONTROL != 0 {
            unused_mask.clone()
        } else {
            std::mem::replace(&mut message_mask, unused_mask.clone())
        };
        send(to, &header(first_byte, length.saturating_add(mask.withheld_bytes() as u64))).await?;
        let framing = Framing::Length(length);
        Body { framing, mask: BodyMask::Stream(mask), trailers_mask: None }.copy(from, to).await?;
    }
}

/// Copies a frame that does not end its message. How much the mask holds back is known only at the
/// end, and the length is sent first, so a long frame becomes several.
async fn copy_fragment(
    from: &mut Reader<'_>,
    to: &mut Writer<'_>,
    mut first_byte: u8,
    mut remaining: u64,
    mask: &mut Mask,
) -> Result<(), Error> {
    loop {
        let mut part = vec![0; remaining.min(MAX_FRAGMENT_BYTES) as usize];
        from.read_exact(&mut part).await?;
        remaining -= part.len() as u64;
        let masked = mask.feed(&part);
        send(to, &[header(first_byte, masked.len() as u64), masked].concat()).await?;
        if remaining == 0 {
            return Ok(());
        }
        first_byte = CONTINUATION;
    }
}

/// Returns a frame's first byte, and the length of its payload.
async fn read_header(from: &mut Reader<'_>) -> Result<(u8, u64), Error> {
    let first_byte = from.read_u8().await?;
    if first_byte & EXTENSIONS != 0 {
        return Err(Error::Compressed);
    }
    if first_byte & (CONTROL | FINAL) == CONTROL {
        return Err(Malformed::Frame.into());
    }
    let length = match from.read_u8().await? {
        length @ ..LENGTH_IN_2_BYTES => length.into(),
        LENGTH_IN_2_BYTES => from.read_u16().await?.into(),
        LENGTH_IN_8_BYTES => from.read_u64().await?,
        // The top bit marks a scrambled payload, which only a client may send.
        _ => return Err(Malformed::Frame.into()),
    };
    Ok((first_byte, length))
}

fn header(first_byte: u8, length: u64) -> Vec<u8> {
    if length < LENGTH_IN_2_BYTES.into() {
        vec![first_byte, length as u8]
    } else if let Ok(length) = u16::try_from(length) {
        [&[first_byte, LENGTH_IN_2_BYTES][..], &length.to_be_bytes()].concat()
    } else {
        [&[first_byte, LENGTH_IN_8_BYTES][..], &length.to_be_bytes()].concat()
    }
}
