//! Finds GPS data in an image's Exif data.

use std::io::Cursor;

use exif::Tag;

use super::exif_data::{BIG_ENDIAN, LITTLE_ENDIAN, any_exif};
use super::layout::Format;
use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;

/// The message by which the `exif` crate tells another format from a damaged file.
const UNKNOWN_FORMAT: &str = "Unknown image format";

pub(super) fn has_position(file: &[u8]) -> Result<bool> {
    if Format::of(file).is_ok() {
        return any_exif(file, |tiff| holds_position(lenient_reader().read_raw(tiff.to_vec())));
    }
    // The reader also knows TIFF and HEIF, and refuses any other file.
    match lenient_reader().read_from_container(&mut Cursor::new(file)) {
        Err(exif::Error::NotFound(_)) => Ok(false),
        Err(exif::Error::InvalidFormat(UNKNOWN_FORMAT)) => Err(NoAnswer::OtherFormat),
        read => holds_position(read),
    }
}

pub(super) fn has_pointer(file: &[u8]) -> Result<bool> {
    any_exif(file, points_to_gps_data)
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
    if is_damaged && points_to_gps_data(exif.buf())? {
        return Err(NoAnswer::Damaged);
    }
    Ok(false)
}

/// Reads the tags of the first directory, since the `exif` crate does not list pointers.
fn points_to_gps_data(tiff: &[u8]) -> Result<bool> {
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
