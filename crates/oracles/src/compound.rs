//! The old binary Office formats (xls, doc and ppt). Each is a *compound file*: a small file system whose
//! files are called *streams*. An encrypted OOXML document is wrapped in one too.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use cfb::CompoundFile;

use crate::answer::{NoAnswer, Result};

/// The starts of the files of Word 1 and 2, which are not compound files.
const BARE_DOCUMENT_SIGNATURES: [&[u8]; 2] = [b"\x9B\xA5\x21\0", b"\xDB\xA5\x2D\0"];

const WORD_STREAM: &str = "WordDocument";
/// The second name is that of Excel 5 and 95.
const WORKBOOK_STREAMS: [&str; 2] = ["Workbook", "Book"];
const PRESENTATION_STREAM: &str = "PowerPoint Document";
const POWERPOINT_4_STREAM: &str = "PP40";
const CURRENT_USER_STREAM: &str = "Current User";
const ENCRYPTED_PACKAGE_STREAM: &str = "EncryptedPackage";
/// The content of an old binary file that is under rights management.
const MANAGED_CONTENT_STREAM: &str = "\tDRMContent";

/// The place of the flags in Word's `FibBase` structure, and its flag `fEncrypted`.
const WORD_FLAGS_OFFSET: u64 = 10;
const WORD_ENCRYPTED_FLAG: u32 = 1 << 8;

/// The types of Excel's records. The first record of a workbook has one type for each version.
const FIRST_RECORDS: [u16; 4] = [0x0009, 0x0209, 0x0409, 0x0809];
const PASSWORD_RECORD: u16 = 0x002F;
const LAST_RECORD: u16 = 0x000A;

/// The places of `headerToken` and `offsetToCurrentEdit` in PowerPoint's `CurrentUserAtom`.
const TOKEN_OFFSET: u64 = 12;
const CURRENT_EDIT_OFFSET: u64 = 16;
const PLAIN_TOKEN: u32 = 0xE391_C05F;
const ENCRYPTED_TOKEN: u32 = 0xF3D1_C4DF;
/// The place of the length in a `UserEditAtom`, and that length with and without a key's address.
const EDIT_LENGTH_OFFSET: u64 = 4;
const ENCRYPTED_EDIT_LENGTH: u32 = 0x20;
const PLAIN_EDIT_LENGTH: u32 = 0x1C;

pub(crate) struct Compound<'a>(Box<CompoundFile<Cursor<&'a [u8]>>>);

impl<'a> Compound<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Self> {
        Ok(Self(Box::new(CompoundFile::open(Cursor::new(file))?)))
    }

    pub(crate) fn has_encrypted_package(&self) -> bool {
        self.0.is_stream(ENCRYPTED_PACKAGE_STREAM)
    }

    /// Looks only at the top level, since an e-mail or an installer may embed a document.
    pub(crate) fn is_legacy_document(&self) -> bool {
        let has_main_stream = self.workbook_stream().is_some()
            || self.0.is_stream(WORD_STREAM)
            || self.0.is_stream(PRESENTATION_STREAM)
            || self.0.is_stream(POWERPOINT_4_STREAM);
        has_main_stream && !self.has_encrypted_package()
    }

    pub(crate) fn is_encrypted(&mut self) -> Result<bool> {
        if self.has_encrypted_package() || self.0.is_stream(MANAGED_CONTENT_STREAM) {
            return Ok(true);
        }
        if self.0.is_stream(WORD_STREAM) {
            return Ok(self.number_at(WORD_STREAM, WORD_FLAGS_OFFSET)? & WORD_ENCRYPTED_FLAG != 0);
        }
        if self.0.is_stream(PRESENTATION_STREAM) {
            return self.is_presentation_encrypted();
        }
        let stream = self.workbook_stream().ok_or(NoAnswer::OtherFormat)?;
        is_workbook_encrypted(BufReader::new(self.0.open_stream(stream)?))
    }

    fn workbook_stream(&self) -> Option<&'static str> {
        WORKBOOK_STREAMS.into_iter().find(|name| self.0.is_stream(name))
    }

    fn is_presentation_encrypted(&mut self) -> Result<bool> {
        let token = self.number_at(CURRENT_USER_STREAM, TOKEN_OFFSET).ok();
        if token == Some(ENCRYPTED_TOKEN) {
            return Ok(true);
        }
        if token != Some(PLAIN_TOKEN) {
            return Err(NoAnswer::Unsupported(
                "a presentation that is not in PowerPoint 97's format",
            ));
        }
        // The specification lets an encrypted file have the plain token too.
        let edit = u64::from(self.number_at(CURRENT_USER_STREAM, CURRENT_EDIT_OFFSET)?);
        match self.number_at(PRESENTATION_STREAM, edit + EDIT_LENGTH_OFFSET)? {
            ENCRYPTED_EDIT_LENGTH => Ok(true),
            PLAIN_EDIT_LENGTH => Ok(false),
            _ => Err(NoAnswer::Damaged),
        }
    }

    fn number_at(&mut self, stream: &str, offset: u64) -> Result<u32> {
        let mut stream = self.0.open_stream(stream)?;
        stream.seek(SeekFrom::Start(offset))?;
        let mut bytes = [0; 4];
        stream.read_exact(&mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }
}

pub(crate) fn is_bare_document(file: &[u8]) -> bool {
    BARE_DOCUMENT_SIGNATURES.iter().any(|signature| file.starts_with(signature))
}

/// Returns whether a file is a workbook's records with no compound file around them. Excel wrote
/// such files up to version 4, and small exporters still do.
pub(crate) fn is_bare_workbook(file: &[u8]) -> bool {
    // The first record has a type, a length, a version and the kind of sheet or workbook.
    let [low, high, 4..=20, 0, _, _, kind_low, kind_high, ..] = *file else { return false };
    let kind = u16::from_le_bytes([kind_low, kind_high]);
    FIRST_RECORDS.contains(&u16::from_le_bytes([low, high]))
        && matches!(kind, 0x05 | 0x10 | 0x20 | 0x40 | 0x100)
}

/// Looks for a password among the records that come before the first sheet's.
pub(crate) fn is_workbook_encrypted(mut records: impl Read) -> Result<bool> {
    if !FIRST_RECORDS.contains(&skip_record(&mut records)?) {
        return Err(NoAnswer::Damaged);
    }
    loop {
        match skip_record(&mut records)? {
            PASSWORD_RECORD => return Ok(true),
            LAST_RECORD => return Ok(false),
            _ => {}
        }
    }
}

/// Returns the type of the record that it skips.
fn skip_record(records: &mut impl Read) -> Result<u16> {
    let mut header = [0; 4];
    records.read_exact(&mut header)?;
    let [type_low, type_high, length_low, length_high] = header;
    let length = u16::from_le_bytes([length_low, length_high]);
    io::copy(&mut records.take(length.into()), &mut io::sink())?;
    Ok(u16::from_le_bytes([type_low, type_high]))
}
