//! Questions about ZIP archives.

use std::io::{self, Cursor};

use zip::read::ZipFileEntry;
use zip::{CompressionMethod, ZipArchive};

use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;

/// The bytes that each entry of an archive starts with.
const ENTRY_SIGNATURE: &[u8] = b"PK\x03\x04";

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(crate) const ZIP: Family = Family {
    manifests: include_str!("../manifests/zip.toml"),
    questions: &[
        ("zip.parses", is_intact),
        ("zip.has-path-traversal", |file| Ok(open(file)?.file_names_raw().any(is_path_traversal))),
        ("zip.has-encrypted-entry", |file| has_entry(file, |entry| entry.encrypted())),
        ("zip.has-symlink-entry", |file| has_entry(file, |entry| entry.is_symlink())),
    ],
};

pub(crate) fn open(file: &[u8]) -> Result<Archive<'_>> {
    let archive = ZipArchive::new(Cursor::new(file))?;
    // The file starts as an archive, yet the directory describes an archive that starts later. The
    // outer archive has been cut short, and the directory belongs to an archive stored inside.
    if file.starts_with(ENTRY_SIGNATURE) && archive.offset() != 0 {
        return Err(NoAnswer::Damaged);
    }
    Ok(archive)
}

fn is_intact(file: &[u8]) -> Result<bool> {
    let mut archive = match open(file) {
        Ok(archive) => archive,
        Err(_) if file.starts_with(ENTRY_SIGNATURE) => return Ok(false),
        Err(_) => return Err(NoAnswer::OtherFormat),
    };
    let has_damaged_entry = any_item(0..archive.len(), |index| is_damaged(&mut archive, index))?;
    Ok(!has_damaged_entry)
}

fn is_damaged(archive: &mut Archive<'_>, index: usize) -> Result<bool> {
    let entry = archive.by_index_data(index)?;
    if entry.encrypted() {
        return Err(NoAnswer::Encrypted);
    }
    if !matches!(entry.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
        return Err(NoAnswer::Unsupported("an entry's method of compression"));
    }
    let Ok(mut content) = archive.by_index(index) else { return Ok(true) };
    // Reading an entry to its end verifies the checksum.
    Ok(io::copy(&mut content, &mut io::sink()).is_err())
}

/// Returns whether a name leads out of the target folder on any system. Backslashes and drive
/// letters count, for Windows.
fn is_path_traversal(name: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
    let is_absolute = name.first().is_some_and(is_separator);
    let has_drive = matches!(name, [letter, b':', ..] if letter.is_ascii_alphabetic());
    is_absolute || has_drive || name.split(is_separator).any(|part| part == b"..")
}

fn has_entry(file: &[u8], test: fn(&ZipFileEntry<'_>) -> bool) -> Result<bool> {
    let archive = open(file)?;
    any_item(0..archive.len(), |index| Ok(test(&archive.by_index_data(index)?)))
}
