//! Gathers an image's Exif data, from each place where programs put it.

use std::io::Read;

use flate2::bufread::ZlibDecoder;

use super::layout::{EXIF_PREFIX, Format, Kind, Layout};
use crate::answer::{NoAnswer, Result, any_item};

/// The most text that one chunk of a PNG is unpacked to.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// The most Exif data that is read of one image.
const MAX_EXIF_BYTES: usize = 64 << 20;

/// The two starts of a TIFF header.
pub(super) const LITTLE_ENDIAN: &[u8; 4] = b"II*\0";
pub(super) const BIG_ENDIAN: &[u8; 4] = b"MM\0*";

/// Returns whether `test` holds for any of an image's sets of Exif data. It gets each set from its
/// TIFF header on.
pub(super) fn any_exif(file: &[u8], test: fn(&[u8]) -> Result<bool>) -> Result<bool> {
    let layout = Layout::read(file)?;
    let mut sets: Vec<Vec<u8>> = Vec::new();
    let mut total_bytes = 0;
    for (kind, data) in &layout.blocks {
        let data = match kind {
            Kind::Exif => data.to_vec(),
            Kind::PngText(chunk) => exif_in_png_text(chunk, data)?,
            _ => continue,
        };
        total_bytes += data.len();
        if total_bytes > MAX_EXIF_BYTES {
            return Err(NoAnswer::LimitExceeded);
        }
        let data = data.strip_prefix(EXIF_PREFIX).unwrap_or(&data);
        let has_header = data.starts_with(LITTLE_ENDIAN) || data.starts_with(BIG_ENDIAN);
        match sets.last_mut() {
            // Exif data that is too long for one segment of a JPEG continues in the next.
            Some(set) if !has_header => set.extend(data),
            _ if data.is_empty() => {}
            _ => sets.push(data.to_vec()),
        }
    }
    let is_found = any_item(&sets, |set| test(set))?;
    match layout.format {
        _ if is_found => Ok(true),
        // A GIF cannot hold Exif data, and a JPEG has it before its pixels.
        Format::Gif => Ok(false),
        Format::Jpeg if layout.has(Kind::Pixels) => Ok(false),
        _ => layout.trailing_data().map(|_| false),
    }
}

/// ImageMagick and Exiv2 keep Exif data in a text chunk: a name, a length, and then hexadecimal
/// digits. Returns nothing for any other text.
fn exif_in_png_text(chunk: &[u8; 4], data: &[u8]) -> Result<Vec<u8>> {
    let Some(rest) = data
        .strip_prefix(b"Raw profile type exif\0")
        .or(data.strip_prefix(b"Raw profile type APP1\0"))
    else {
        return Ok(Vec::new());
    };
    let (is_compressed, stored) = match (chunk, rest) {
        (b"tEXt", text) => (false, text),
        (b"zTXt", [_method, text @ ..]) => (true, text),
        // These programs write no language and no translated keyword.
        (b"iTXt", [flag, _method, 0, 0, text @ ..]) => (*flag != 0, text),
        _ => return Err(NoAnswer::Damaged),
    };
    let mut text = String::new();
    if is_compressed {
        ZlibDecoder::new(stored).take(MAX_TEXT_BYTES).read_to_string(&mut text)?;
    } else {
        stored.take(MAX_TEXT_BYTES).read_to_string(&mut text)?;
    }
    let lines = text.lines().skip_while(|line| line.trim().parse::<u64>().is_err()).skip(1);
    hex::decode(lines.map(str::trim).collect::<String>()).map_err(|_| NoAnswer::Damaged)
}
