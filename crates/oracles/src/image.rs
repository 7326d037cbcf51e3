//! Questions about PNG, JPEG, GIF and WebP images.

use std::io::Cursor;

use exif::Tag;
use image_webp::WebPDecoder;
use stockade_oracle_sdk::Result;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::{Bundled, Family};

pub(crate) const IMAGE: Family = Family {
    accepts: &["image/png", "image/jpeg", "image/gif", "image/webp"],
    oracles: &[
        Bundled {
            name: "image.decodes",
            question: "Does the image decode?",
            one: "all of its pixels can be read",
            zero: "it is cut short or damaged",
            ask: decodes,
        },
        Bundled {
            name: "image.has-gps-exif",
            question: "Does the image's Exif data hold a GPS position?",
            one: "it has a latitude or a longitude",
            zero: "it has neither, or no Exif data",
            ask: has_gps,
        },
        Bundled {
            name: "image.has-icc-profile",
            question: "Does the image embed an ICC colour profile?",
            one: "it has one",
            zero: "it has none",
            ask: has_icc_profile,
        },
    ],
};

#[derive(PartialEq, Eq)]
enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

fn format(file: &[u8]) -> Result<Format> {
    match file {
        [0x89, b'P', b'N', b'G', ..] => Ok(Format::Png),
        [0xFF, 0xD8, 0xFF, ..] => Ok(Format::Jpeg),
        [b'G', b'I', b'F', b'8', ..] => Ok(Format::Gif),
        _ if file.starts_with(b"RIFF") && file.get(8..12) == Some(b"WEBP") => Ok(Format::WebP),
        _ => Err("another format".into()),
    }
}

/// The sandbox bounds memory, and past its limit there is no answer. A decoder's own, lower
/// limit would read as damage.
fn png(file: &[u8]) -> png::Decoder<Cursor<&[u8]>> {
    png::Decoder::new_with_limits(Cursor::new(file), png::Limits { bytes: usize::MAX })
}

fn jpeg(file: &[u8]) -> JpegDecoder<Cursor<&[u8]>> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    JpegDecoder::new_with_options(Cursor::new(file), options.set_strict_mode(true))
}

fn decodes(file: &[u8]) -> Result<bool> {
    Ok(match format(file)? {
        Format::Png => decode_png(file).is_ok(),
        Format::Gif => decode_gif(file).is_ok(),
        Format::WebP => decode_webp(file).is_ok(),
        Format::Jpeg => match jpeg(file).decode() {
            Err(unsupported @ DecodeErrors::Unsupported(_)) => return Err(unsupported.into()),
            // Viewers differ on a complete file with a flaw that can be stepped over.
            Err(flaw)
                if file.ends_with(&[0xFF, 0xD9])
                    && JpegDecoder::new(Cursor::new(file)).decode().is_ok() =>
            {
                return Err(flaw.into());
            }
            decoded => decoded.is_ok(),
        },
    })
}

fn decode_png(file: &[u8]) -> Result<()> {
    let mut reader = png(file).read_info()?;
    while reader.next_row()?.is_some() {}
    Ok(reader.finish()?)
}

fn decode_gif(file: &[u8]) -> Result<()> {
    let mut options = gif::DecodeOptions::new();
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    let mut reader = options.read_info(file)?;
    reader.read_next_frame()?.ok_or("no frame")?;
    while reader.read_next_frame()?.is_some() {}
    Ok(())
}

fn decode_webp(file: &[u8]) -> Result<()> {
    let mut decoder = WebPDecoder::new(Cursor::new(file))?;
    let mut pixels = vec![0; decoder.output_buffer_size().ok_or("no size")?];
    if !decoder.is_animated() {
        return Ok(decoder.read_image(&mut pixels)?);
    }
    Ok((0..decoder.num_frames()).try_for_each(|_| decoder.read_frame(&mut pixels).map(drop))?)
}

fn has_gps(file: &[u8]) -> Result<bool> {
    if format(file).is_ok_and(|format| format == Format::Gif) {
        return Ok(false);
    }
    // The reader also knows TIFF and HEIF, and refuses any other file.
    match exif::Reader::new().read_from_container(&mut Cursor::new(file)) {
        Ok(exif) => {
            Ok(exif.fields().any(|field| matches!(field.tag, Tag::GPSLatitude | Tag::GPSLongitude)))
        }
        Err(exif::Error::NotFound(_)) => Ok(false),
        Err(other) => Err(other.into()),
    }
}

fn has_icc_profile(file: &[u8]) -> Result<bool> {
    Ok(match format(file)? {
        Format::Png => png(file).read_info()?.info().icc_profile.is_some(),
        Format::Gif => gif::Decoder::new(file)?.icc_profile().is_some(),
        Format::WebP => WebPDecoder::new(Cursor::new(file))?.icc_profile()?.is_some(),
        Format::Jpeg => {
            let mut decoder = jpeg(file);
            decoder.decode_headers()?;
            decoder.icc_profile().is_some()
        }
    })
}
