//! Questions about PNG, JPEG, GIF and WebP images.

use std::io::Cursor;

use exif::Tag;
use image_webp::WebPDecoder;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::answer::{NoAnswer, Result};
use crate::family::Family;

const JPEG_END_MARKER: [u8; 2] = [0xFF, 0xD9];

pub(crate) const IMAGE: Family = Family {
    manifests: include_str!("../manifests/image.toml"),
    questions: &[
        ("image.decodes", decodes),
        ("image.has-gps-exif", has_gps),
        ("image.has-icc-profile", has_icc_profile),
    ],
};

enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

impl Format {
    /// Recognises a format by the file's first bytes.
    fn of(file: &[u8]) -> Result<Self> {
        if file.starts_with(b"\x89PNG") {
            Ok(Self::Png)
        } else if file.starts_with(&[0xFF, 0xD8, 0xFF]) {
            Ok(Self::Jpeg)
        } else if file.starts_with(b"GIF8") {
            Ok(Self::Gif)
        } else if file.starts_with(b"RIFF") && file.get(8..12) == Some(b"WEBP") {
            Ok(Self::WebP)
        } else {
            Err(NoAnswer::OtherFormat)
        }
    }
}

// The decoders run without limits of their own, since a decoder's limit would look like damage.
// The sandbox limits memory instead, and an image that needs more gets no answer.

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

fn decodes(file: &[u8]) -> Result<bool> {
    match Format::of(file)? {
        Format::Png => Ok(decode_png(file).is_ok()),
        Format::Gif => Ok(decode_gif(file).is_ok()),
        Format::WebP => Ok(decode_webp(file).is_ok()),
        Format::Jpeg => jpeg_decodes(file),
    }
}

fn jpeg_decodes(file: &[u8]) -> Result<bool> {
    let Err(error) = strict_jpeg_decoder(file).decode() else { return Ok(true) };
    if matches!(error, DecodeErrors::Unsupported(_)) {
        return Err(error.into());
    }
    // A complete file whose flaw a lenient decoder can skip gets no answer, because viewers differ
    // on such a file.
    if file.ends_with(&JPEG_END_MARKER) && JpegDecoder::new(Cursor::new(file)).decode().is_ok() {
        return Err(error.into());
    }
    Ok(false)
}

fn decode_png(file: &[u8]) -> Result<()> {
    let mut reader = png_decoder(file).read_info()?;
    while reader.next_row()?.is_some() {}
    Ok(reader.finish()?)
}

fn decode_gif(file: &[u8]) -> Result<()> {
    let mut options = gif::DecodeOptions::new();
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    let mut reader = options.read_info(file)?;
    if reader.read_next_frame()?.is_none() {
        return Err(NoAnswer::Damaged);
    }
    while reader.read_next_frame()?.is_some() {}
    Ok(())
}

fn decode_webp(file: &[u8]) -> Result<()> {
    let mut decoder = WebPDecoder::new(Cursor::new(file))?;
    let size = decoder.output_buffer_size().ok_or(NoAnswer::LimitExceeded)?;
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

fn has_gps(file: &[u8]) -> Result<bool> {
    // A GIF cannot hold Exif data.
    if matches!(Format::of(file), Ok(Format::Gif)) {
        return Ok(false);
    }
    // The reader knows the other three formats, TIFF and HEIF, and refuses any other file.
    match exif::Reader::new().read_from_container(&mut Cursor::new(file)) {
        Ok(exif) => {
            Ok(exif.fields().any(|field| matches!(field.tag, Tag::GPSLatitude | Tag::GPSLongitude)))
        }
        Err(exif::Error::NotFound(_)) => Ok(false),
        Err(other) => Err(other.into()),
    }
}

fn has_icc_profile(file: &[u8]) -> Result<bool> {
    match Format::of(file)? {
        Format::Png => Ok(png_decoder(file).read_info()?.info().icc_profile.is_some()),
        Format::Gif => Ok(gif::Decoder::new(file)?.icc_profile().is_some()),
        Format::WebP => Ok(WebPDecoder::new(Cursor::new(file))?.icc_profile()?.is_some()),
        Format::Jpeg => {
            let mut decoder = strict_jpeg_decoder(file);
            decoder.decode_headers()?;
            Ok(decoder.icc_profile().is_some())
        }
    }
}
