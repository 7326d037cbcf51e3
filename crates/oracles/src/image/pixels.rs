//! Decodes an image's pixels, to learn whether that can be done.

use std::io::Cursor;

use image_webp::WebPDecoder;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::layout::{Format, GIF_PALETTE_FLAG, Layout};
use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;

/// The most that one frame may take, or one row of a PNG, which is decoded row by row.
const MAX_DECODED_BYTES: usize = 768 << 20;

/// The decoders run without limits of their own, since a decoder's limit would look like damage.
fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_DECODED_BYTES { Err(NoAnswer::LimitExceeded) } else { Ok(()) }
}

fn png_decoder(file: &[u8]) -> png::Decoder<Cursor<&[u8]>> {
    png::Decoder::new_with_limits(Cursor::new(file), png::Limits { bytes: usize::MAX })
}

fn strict_jpeg_decoder(file: &[u8]) -> JpegDecoder<Cursor<&[u8]>> {
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .set_strict_mode(true);
    JpegDecoder::new_with_options(Cursor::new(file), options)
}

pub(super) fn decodes(file: &[u8]) -> Result<bool> {
    let decoded = match Format::of(file)? {
        Format::Png => decode_png(file),
        Format::Gif => decode_gif(file),
        Format::WebP => decode_webp(file),
        Format::Jpeg => return jpeg_decodes(file),
    };
    match decoded {
        Err(NoAnswer::LimitExceeded) => Err(NoAnswer::LimitExceeded),
        _ => Ok(decoded.is_ok()),
    }
}

fn jpeg_decodes(file: &[u8]) -> Result<bool> {
    let layout = Layout::read(file)?;
    let Ok(frame) = layout.jpeg_frame() else { return Ok(false) };
    if !frame.is_common_kind {
        return Err(NoAnswer::Unsupported("a rare kind of JPEG, such as arithmetic or 12-bit"));
    }
    check_size(frame.samples())?;
    let file = &without_jpeg_metadata(file)?;
    if strict_jpeg_decoder(file).decode().is_ok() {
        return Ok(true);
    }
    // A complete file whose flaw a lenient decoder can skip gets no answer, because viewers differ
    // on such a file.
    if layout.trailing_data().is_ok() && JpegDecoder::new(Cursor::new(file)).decode().is_ok() {
        return Err(NoAnswer::Unsupported("a JPEG with a flaw that only some viewers skip"));
    }
    Ok(false)
}

/// Drops the application segments at the start, since the decoder refuses an image for a flaw there.
fn without_jpeg_metadata(file: &[u8]) -> Result<Vec<u8>> {
    let mut rest = Fields(file);
    let start_marker: [u8; 2] = rest.array()?;
    while let [0xFF, 0xE0..=0xEF, high, low, ..] = *rest.0 {
        rest.bytes(u32::from(u16::from_be_bytes([high, low])) + 2)?;
    }
    Ok([&start_marker, rest.0].concat())
}

/// A GIF may leave its colours to the viewer, but the decoder insists on a palette.
fn with_gif_palette(file: &[u8]) -> Result<Vec<u8>> {
    let mut rest = Fields(file);
    let start: [u8; 10] = rest.array()?;
    let [flags, background, aspect_ratio] = rest.array()?;
    if flags & GIF_PALETTE_FLAG != 0 {
        return Ok(file.to_vec());
    }
    let two_colours = [0; 6];
    Ok([&start[..], &[GIF_PALETTE_FLAG, background, aspect_ratio], &two_colours, rest.0].concat())
}

fn decode_png(file: &[u8]) -> Result<()> {
    let mut reader = png_decoder(file).read_info()?;
    let info = reader.info();
    check_size(info.raw_row_length())?;
    // The default image is the first frame of an animation only if it has a frame's header.
    let frames = info.animation_control.map_or(0, |animation| animation.num_frames);
    let later_frames = frames.saturating_sub(u32::from(info.frame_control.is_some()));
    while reader.next_row()?.is_some() {}
    for _ in 0..later_frames {
        reader.next_frame_info()?;
        while reader.next_row()?.is_some() {}
    }
    Ok(reader.finish()?)
}

fn decode_gif(file: &[u8]) -> Result<()> {
    let mut options = gif::DecodeOptions::new();
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    let mut reader = options.read_info(Cursor::new(with_gif_palette(file)?))?;
    let mut has_frame = false;
    while reader.next_frame_info()?.is_some() {
        check_size(reader.buffer_size())?;
        reader.read_into_buffer(&mut vec![0; reader.buffer_size()])?;
        has_frame = true;
    }
    if has_frame { Ok(()) } else { Err(NoAnswer::Damaged) }
}

fn decode_webp(file: &[u8]) -> Result<()> {
    // The decoder does not notice that the last few bytes are missing.
    Layout::read(file)?.trailing_data()?;
    let mut decoder = WebPDecoder::new(Cursor::new(file))?;
    let size = decoder.output_buffer_size().ok_or(NoAnswer::LimitExceeded)?;
    check_size(size)?;
    let mut pixels = vec![0; size];
    if decoder.is_animated() {
        for _ in 0..decoder.num_frames() {
            decoder.read_frame(&mut pixels)?;
        }
    } else {
        decoder.read_image(&mut pixels)?;
    }
    Ok(())
}
