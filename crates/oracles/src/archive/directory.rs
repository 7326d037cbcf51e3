//! Lists every record of a ZIP archive's central directory.
//!
//! The `zip` crate finds the directory. Its own list keeps only one entry of each name, which
//! would hide the others from every question.

use super::entry::Entry;
use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;
use crate::signature::ZIP_END;

const RECORD: &[u8] = b"PK\x01\x02";
const DIGITAL_SIGNATURE: &[u8] = b"PK\x05\x05";
const ZIP64_END: &[u8] = b"PK\x06\x06";

pub(super) struct Directory<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) has_comment: bool,
    pub(super) has_zip64_end: bool,
}

impl<'a> Directory<'a> {
    pub(super) fn read(file: &'a [u8]) -> Result<Self> {
        let archive = super::open(file)?;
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
