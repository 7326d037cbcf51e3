//! One entry of a ZIP archive, as section 4.3 of PKWARE's APPNOTE lays it out.

use std::io::{self, Read};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;

use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;
use crate::signature::{self, ZIP_ENTRY};

const STORED: u16 = 0;
const DEFLATED: u16 = 8;
const AES: u16 = 99;
const ENCRYPTED_FLAG: u16 = 1;

const ZIP64_FIELD: u16 = 0x0001;
const UNICODE_PATH_FIELD: u16 = 0x7075;
/// The version and the checksum that come before the name in a Unicode path field.
const UNICODE_PATH_PREFIX: usize = 5;

/// The systems whose attributes hold no Unix mode: FAT, NTFS under both of its numbers, and VFAT.
const WINDOWS_SYSTEMS: [u8; 4] = [0, 10, 11, 14];
const FILE_TYPE_MASK: u32 = 0o170_000;
const SYMLINK_TYPE: u32 = 0o120_000;

pub(super) struct Entry<'a> {
    pub(super) name: &'a [u8],
    pub(super) compressed_size: u64,
    /// The size that the directory declares, which need not be true.
    pub(super) size: u64,
    system: u8,
    flags: u16,
    method: u16,
    checksum: u32,
    attributes: u32,
    extra: &'a [u8],
    /// The header before the entry's data. `None` if it is not where the directory says.
    local: Option<LocalHeader<'a>>,
}

struct LocalHeader<'a> {
    name: &'a [u8],
    extra: &'a [u8],
    following: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Reads a record of the directory, after its signature. Its offset counts from `archive_start`.
    pub(super) fn read(
        record: &mut Fields<'a>,
        file: &'a [u8],
        archive_start: u64,
    ) -> Result<Self> {
        let [_version, system] = record.array()?;
        let _version_needed = record.u16_le()?;
        let flags = record.u16_le()?;
        let method = record.u16_le()?;
        let _modified = record.u32_le()?;
        let checksum = record.u32_le()?;
        let compressed_size = record.u32_le()?;
        let size = record.u32_le()?;
        let name_length = record.u16_le()?;
        let extra_length = record.u16_le()?;
        let comment_length = record.u16_le()?;
        let _disk_and_internal_attributes = record.u32_le()?;
        let attributes = record.u32_le()?;
        let offset = record.u32_le()?;
        let name = record.bytes(name_length)?;
        let extra = record.bytes(extra_length)?;
        record.bytes(comment_length)?;

        // The ZIP64 field holds each value that was too large for the record, in this order.
        let mut zip64 = Fields(extra_field(extra, ZIP64_FIELD).unwrap_or_default());
        let mut widen = |value: u32| match value {
            u32::MAX => zip64.array().map_or(u64::from(value), u64::from_le_bytes),
            _ => u64::from(value),
        };
        let size = widen(size);
        let compressed_size = widen(compressed_size);
        let local = LocalHeader::read(file, widen(offset).saturating_add(archive_start)).ok();
        Ok(Self {
            name,
            compressed_size,
            size,
            system,
            flags,
            method,
            checksum,
            attributes,
            extra,
            local,
        })
    }

    /// Returns each name that a program might unpack the entry under.
    pub(super) fn names(&self) -> Vec<&'a [u8]> {
        let unicode_path =
            |extra| extra_field(extra, UNICODE_PATH_FIELD)?.get(UNICODE_PATH_PREFIX..);
        let mut names = vec![self.name];
        names.extend(unicode_path(self.extra));
        if let Some(local) = &self.local {
            names.push(local.name);
            names.extend(unicode_path(local.extra));
        }
        names
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.flags & ENCRYPTED_FLAG != 0 || self.method == AES
    }

    pub(super) fn is_symlink(&self) -> bool {
        let mode = self.attributes >> 16;
        !WINDOWS_SYSTEMS.contains(&self.system) && mode & FILE_TYPE_MASK == SYMLINK_TYPE
    }

    /// A program that writes to a pipe may put the field in the local header alone.
    pub(super) fn has_zip64_field(&self) -> Result<bool> {
        if extra_field(self.extra, ZIP64_FIELD).is_some() {
            return Ok(true);
        }
        Ok(extra_field(self.local_header()?.extra, ZIP64_FIELD).is_some())
    }

    /// Returns enough of the content's first bytes to recognise its format.
    pub(super) fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.content()?.take(signature::LENGTH).read_to_end(&mut start)?;
        Ok(start)
    }

    /// Returns whether the content is longer than `limit`, whatever size is declared.
    pub(super) fn unpacks_to_more_than(&self, limit: u64) -> Result<bool> {
        Ok(count_bytes(self.content()?, limit)? > limit)
    }

    /// Fails with [`NoAnswer::Damaged`] unless the content has the declared size and checksum.
    pub(super) fn verify(&self) -> Result<()> {
        let mut content = CrcReader::new(self.content()?);
        if count_bytes(&mut content, self.size)? != self.size
            || content.crc().sum() != self.checksum
        {
            return Err(NoAnswer::Damaged);
        }
        Ok(())
    }

    fn local_header(&self) -> Result<&LocalHeader<'a>> {
        self.local.as_ref().ok_or(NoAnswer::Damaged)
    }

    fn content(&self) -> Result<Box<dyn Read + 'a>> {
        let data = Fields(self.local_header()?.following).bytes(self.compressed_size)?;
        if self.is_encrypted() {
            return Err(NoAnswer::Encrypted);
        }
        match self.method {
            // Some programs give a folder or an empty file a method, and no data.
            _ if data.is_empty() => Ok(Box::new(data)),
            STORED => Ok(Box::new(data)),
            DEFLATED => Ok(Box::new(DeflateDecoder::new(data))),
            _ => Err(NoAnswer::Unsupported("an entry's method of compression")),
        }
    }
}

impl<'a> LocalHeader<'a> {
    /// The version, flags, method, time, checksum and sizes, which the directory also has.
    const REPEATED_LENGTH: u8 = 22;

    fn read(file: &'a [u8], offset: u64) -> Result<Self> {
        let mut header = Fields::at(file, offset)?;
        if header.array::<4>()? != ZIP_ENTRY {
            return Err(NoAnswer::Damaged);
        }
        header.bytes(Self::REPEATED_LENGTH)?;
        let name_length = header.u16_le()?;
        let extra_length = header.u16_le()?;
        let name = header.bytes(name_length)?;
        let extra = header.bytes(extra_length)?;
        Ok(Self { name, extra, following: header.0 })
    }
}

/// Stops at one byte past `limit`.
fn count_bytes(content: impl Read, limit: u64) -> Result<u64> {
    Ok(io::copy(&mut content.take(limit.saturating_add(1)), &mut io::sink())?)
}

fn extra_field(extra: &[u8], wanted: u16) -> Option<&[u8]> {
    let mut fields = Fields(extra);
    loop {
        let id = fields.u16_le().ok()?;
        let length = fields.u16_le().ok()?;
        let data = fields.bytes(length).ok()?;
        if id == wanted {
            return Some(data);
        }
    }
}
