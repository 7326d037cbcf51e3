//! Questions about ZIP archives.

mod directory;
mod entry;
mod open;

use std::collections::HashSet;

use self::directory::Directory;
use self::entry::Entry;
pub(crate) use self::open::{Archive, open, read_entry};
use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;
use crate::signature::{self, ZIP_ENTRY};

/// An entry that expands by more than this factor has the shape of a ZIP bomb.
const HIGH_RATIO: u64 = 100;
/// The largest total of declared sizes that is unpacked to verify an archive.
const MAX_VERIFIED_BYTES: u64 = 16 << 30;

pub(crate) const ZIP: Family = Family {
    manifests: include_str!("../../manifests/zip.toml"),
    questions: &[
        ("zip.parses", is_intact),
        ("zip.has-comment", |file| Ok(Directory::read(file)?.has_comment)),
        ("zip.has-duplicate-names", has_duplicate_names),
        ("zip.has-encrypted-entry", |file| has_entry(file, |entry| Ok(entry.is_encrypted()))),
        ("zip.has-executable-entry", |file| has_content(file, signature::is_native_program)),
        ("zip.has-high-compression-ratio", has_high_ratio),
        ("zip.has-nested-archive", |file| has_content(file, signature::is_archive)),
        ("zip.has-path-traversal", |file| {
            has_entry(file, |entry| Ok(entry.names().into_iter().any(is_path_traversal)))
        }),
        ("zip.has-prepended-data", has_prepended_data),
        ("zip.has-symlink-entry", |file| has_entry(file, |entry| Ok(entry.is_symlink()))),
        ("zip.uses-zip64", uses_zip64),
    ],
};

fn is_intact(file: &[u8]) -> Result<bool> {
    let entries = match Directory::read(file) {
        Ok(directory) => directory.entries,
        Err(NoAnswer::Damaged) => return Ok(false),
        Err(reason) => return Err(reason),
    };
    let mut total_size: u64 = 0;
    let has_damaged_entry = any_item(entries, |entry| {
        total_size = total_size.saturating_add(entry.size);
        if total_size > MAX_VERIFIED_BYTES {
            return Err(NoAnswer::LimitExceeded);
        }
        match entry.verify() {
            Ok(()) => Ok(false),
            Err(NoAnswer::Damaged) => Ok(true),
            Err(reason) => Err(reason),
        }
    })?;
    Ok(!has_damaged_entry)
}

/// Answers 0 for whatever a plain reader cannot unpack, another format included.
pub(crate) fn is_strictly_intact(file: &[u8]) -> Result<bool> {
    match is_intact(file) {
        Err(NoAnswer::LimitExceeded) => Err(NoAnswer::LimitExceeded),
        answer => Ok(answer == Ok(true)),
    }
}

fn has_duplicate_names(file: &[u8]) -> Result<bool> {
    let mut seen = HashSet::new();
    has_entry(file, |entry| Ok(!seen.insert(entry.name)))
}

fn has_high_ratio(file: &[u8]) -> Result<bool> {
    let entries = Directory::read(file)?.entries;
    let limit = |entry: &Entry<'_>| entry.compressed_size.saturating_mul(HIGH_RATIO);
    if entries.iter().any(|entry| entry.size > limit(entry)) {
        return Ok(true);
    }
    // A bomb can declare a small size, so each entry that can be unpacked is also measured.
    any_item(&entries, |entry| match entry.unpacks_to_more_than(limit(entry)) {
        Err(NoAnswer::Encrypted | NoAnswer::Unsupported(_)) => Ok(false),
        answer => answer,
    })
}

fn has_prepended_data(file: &[u8]) -> Result<bool> {
    let is_empty = Directory::read(file)?.entries.is_empty();
    if is_empty {
        return Ok(open(file)?.central_directory_start() != 0);
    }
    Ok(!file.starts_with(ZIP_ENTRY))
}

fn uses_zip64(file: &[u8]) -> Result<bool> {
    let directory = Directory::read(file)?;
    Ok(directory.has_zip64_end || any_item(&directory.entries, Entry::has_zip64_field)?)
}

/// Returns whether a name leads out of the target folder on any system. Backslashes and drive
/// letters count, for Windows.
fn is_path_traversal(name: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
    let is_absolute = name.first().is_some_and(is_separator);
    let has_drive = matches!(name, [letter, b':', ..] if letter.is_ascii_alphabetic());
    is_absolute || has_drive || name.split(is_separator).any(|part| part == b"..")
}

fn has_entry<'a>(file: &'a [u8], test: impl FnMut(Entry<'a>) -> Result<bool>) -> Result<bool> {
    any_item(Directory::read(file)?.entries, test)
}

/// Tests the first bytes of each entry. A link's content is only the path that it points to.
fn has_content(file: &[u8], test: fn(&[u8]) -> bool) -> Result<bool> {
    has_entry(file, |entry| Ok(!entry.is_symlink() && test(&entry.first_bytes()?)))
}
