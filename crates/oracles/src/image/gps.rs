//! Finds GPS data in an image's Exif data.

use std::io::{Cursor, Read};

use exif::Tag;
use flate2::bufread::ZlibDecoder;

use super::layout::{EXIF_PREFIX, Format, Kind, Layout};
use crate::answer::{NoAnswer, Result, any_item};
use crate::fields::Fields;

/// The most text that one chunk of a PNG is unpacked to.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// The most Exif data that is read of one image.
const MAX_EXIF_BYTES: usize = 64 << 20;

const LITTLE_ENDIAN: &[u8; 4] = b"II*\0";
const BIG_ENDIAN: &[u8; 4] = b"MM\0*";

pub(super) fn has_position(file: &[u8]) -> Result<bool> {
    if Format::of(file).is_ok() {
        return has_exif(file, |tiff| holds_position(lenient_reader().read_raw(tiff.to_vec())));
    }
    // The reader also knows TIFF and HEIF, and refuses any other file.
    match lenient_reader().read_from_container(&mut Cursor::new(file)) {
        Err(exif::Error::NotFound(_)) => Ok(false),
        Err(exif::Error::InvalidFormat(_)) => Err(NoAnswer::OtherFormat),
        read => holds_position(read),
    }
}

pub(super) fn has_block(file: &[u8]) -> Result<bool> {
    has_exif(file, points_to_gps_block)
}

fn lenient_reader() -> exif::Reader {
    let mut reader = exif::Reader::new();
    reader.continue_on_error(true);
    reader
}

fn holds_position(read: Result<exif::Exif, exif::Error>) -> Result<bool> {
    let mut is_damaged = false;
    let exif = read.or_else(|error| error.distill_partial_result(|_| is_damaged = true))?;
    if exif.fields().any(|field| matches!(field.tag, Tag::GPSLatitude | Tag::GPSLongitude)) {
        return Ok(true);
    }
    // Damage cannot hide a position if nothing points to one.
    if is_damaged && points_to_gps_block(exif.buf())? {
        return Err(NoAnswer::Damaged);
    }
    Ok(false)
}

/// Reads the tags of the first directory, since the `exif` crate does not list pointers.
fn points_to_gps_block(tiff: &[u8]) -> Result<bool> {
    let mut header = Fields(tiff);
    let (offset, number): (u32, fn([u8; 2]) -> u16) = match &header.array()? {
        LITTLE_ENDIAN => (header.u32_le()?, u16::from_le_bytes),
        BIG_ENDIAN => (u32::from_be_bytes(header.array()?), u16::from_be_bytes),
        _ => return Err(NoAnswer::Damaged),
    };
    let mut directory = Fields::at(tiff, offset.into())?;
    for _ in 0..number(directory.array()?) {
        if number(directory.array()?) == Tag::GPSInfoIFDPointer.number() {
            return Ok(true);
        }
        let _type_count_and_value: [u8; 10] = directory.array()?;
    }
    Ok(false)
}

/// Tests each block of Exif data, from its TIFF header on.
fn has_exif(file: &[u8], test: fn(&[u8]) -> Result<bool>) -> Result<bool> {
    let layout = Layout::read(file)?;
    let mut blocks: Vec<Vec<u8>> = Vec::new();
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
        match blocks.last_mut() {
            // Exif data that is too long for one segment of a JPEG continues in the next.
            Some(block) if !has_header => block.extend(data),
            _ if data.is_empty() => {}
            _ => blocks.push(data.to_vec()),
        }
    }
    let is_found = any_item(&blocks, |block| test(block))?;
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
