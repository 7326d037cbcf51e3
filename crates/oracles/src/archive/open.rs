//! Opens a ZIP archive, or tells the owner what the file is instead.

use std::io::{Cursor, Read};

use zip::{CompressionMethod, ZipArchive};

use crate::answer::{NoAnswer, Result};
use crate::compound::{self, Compound};
use crate::signature::{self, ZIP_ENTRY, ZIP_SPLIT_MARKER};
use crate::{decode, html};

const OLD_OFFICE_FILE: NoAnswer =
    NoAnswer::OtherKnownFormat("an old binary Office file (xls, doc or ppt)");

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(crate) fn open(file: &[u8]) -> Result<Archive<'_>> {
    // An old Office file holds its theme as a ZIP archive, which the `zip` crate would find.
    if signature::is_compound_file(file) {
        return Err(describe_compound_file(file));
    }
    let archive = ZipArchive::new(Cursor::new(file)).map_err(|_| why_unreadable(file))?;
    // The file starts as an archive, yet the directory describes an archive that starts later. The
    // outer archive has been cut short, and the directory belongs to an archive stored inside.
    if file.starts_with(ZIP_ENTRY) && archive.offset() != 0 {
        return Err(NoAnswer::Damaged);
    }
    Ok(archive)
}

/// Passes the bytes of an archive's entry to `read`.
pub(crate) fn read_entry<T>(
    archive: &Archive<'_>,
    index: usize,
    read: impl FnOnce(&mut dyn Read) -> Result<T>,
) -> Result<T> {
    let entry = archive.by_index_data(index)?;
    if entry.encrypted() {
        return Err(NoAnswer::Encrypted);
    }
    if !matches!(entry.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
        return Err(NoAnswer::Unsupported("a part's method of compression"));
    }
    // A clone shares the directory, and has a position of its own.
    read(&mut archive.clone().by_index(index)?)
}

fn describe_compound_file(file: &[u8]) -> NoAnswer {
    match Compound::open(file) {
        Ok(compound) if compound.has_encrypted_package() => NoAnswer::Encrypted,
        Ok(compound) if compound.is_legacy_document() => OLD_OFFICE_FILE,
        Ok(_) => NoAnswer::OtherFormat,
        // `Damaged` would be taken for a damaged archive.
        Err(_) => NoAnswer::OtherKnownFormat(
            "a damaged OLE file (the container of old and of encrypted Office files)",
        ),
    }
}

fn why_unreadable(file: &[u8]) -> NoAnswer {
    let text = decode::without_utf8_mark(file).trim_ascii_start();
    if file.starts_with(ZIP_SPLIT_MARKER) {
        NoAnswer::Unsupported("an archive that is split over several files")
    } else if signature::is_zip(file) {
        NoAnswer::Damaged
    } else if compound::is_bare_workbook(file) || compound::is_bare_document(file) {
        OLD_OFFICE_FILE
    } else if html::starts_as_html(text) {
        NoAnswer::OtherKnownFormat("HTML")
    } else if signature::is_xml_declaration(text) {
        NoAnswer::OtherKnownFormat("plain XML")
    } else {
        NoAnswer::OtherFormat
    }
}
