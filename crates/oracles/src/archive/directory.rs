//! Lists every record of a ZIP archive's central directory.
//!
//! The `zip` crate finds the directory. Its own list keeps only one entry of each name, which
//! would hide the others from every question.

use super::entry::Entry;
use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;
use crate::signature::{self, ZIP_END};

const RECORD: &[u8] = b"PK\x01\x02";
const DIGITAL_SIGNATURE: &[u8] = b"PK\x05\x05";
const ZIP64_END: &[u8] = b"PK\x06\x06";
/// What the first of an archive's several files starts with.
const SPLIT_MARKER: &[u8] = b"PK\x07\x08";

pub(super) struct Directory<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) has_comment: bool,
    pub(super) has_zip64_end: bool,
}

impl<'a> Directory<'a> {
    pub(super) fn read(file: &'a [u8]) -> Result<Self> {
        let archive = super::open(file).map_err(|_| why_unreadable(file))?;
        let mut records = Fields::at(file, archive.central_directory_start())?;
        let mut entries = Vec::new();
        while let Some(rest) = records.0.strip_prefix(RECORD) {
            records = Fields(rest);
            entries.push(Entry::read(&mut records, file, archive.offset())?);
        }
        if let Some(rest) = records.0.strip_prefix(DIGITAL_SIGNATURE) {
            records = Fields(rest);
            let length = records.u16_le()?;
            records.bytes(length)?;
        }
        let has_zip64_end = records.0.starts_with(ZIP64_END);
        if !has_zip64_end && !records.0.starts_with(ZIP_END) {
            return Err(NoAnswer::Damaged);
        }
        Ok(Self { entries, has_comment: !archive.comment().is_empty(), has_zip64_end })
    }
}

fn why_unreadable(file: &[u8]) -> NoAnswer {
    if file.starts_with(SPLIT_MARKER) {
        NoAnswer::Unsupported("an archive that is split over several files")
    } else if signature::is_zip(file) {
        NoAnswer::Damaged
    } else {
        NoAnswer::OtherFormat
    }
}
