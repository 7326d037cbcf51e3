//! Questions about the container of an Office document, which its file name often misstates.

use std::io::Read;

use zip::CompressionMethod;

use super::binary::{self, Compound};
use super::open_document::OpenDocument;
use super::package::Package;
use crate::answer::{NoAnswer, Result, any_item};
use crate::archive::{self, Archive};
use crate::family::Family;

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

pub(crate) const OFFICE: Family = Family {
    manifests: include_str!("../../manifests/office.toml"),
    questions: &[
        ("office.is-legacy-format", is_legacy_format),
        ("office.is-encrypted", is_encrypted),
    ],
};

pub(super) enum Container<'a> {
    Zip(Archive<'a>),
    Compound(Compound<'a>),
    Other,
}

impl<'a> Container<'a> {
    pub(super) fn open(file: &'a [u8]) -> Result<Self> {
        // This comes first, since an old binary file holds its theme as a ZIP archive.
        if file.starts_with(binary::COMPOUND_SIGNATURE) {
            return Ok(Self::Compound(Compound::open(file)?));
        }
        match archive::open(file) {
            Ok(archive) => Ok(Self::Zip(archive)),
            Err(reason) if file.starts_with(ZIP_SIGNATURE) => Err(reason),
            Err(_) => Ok(Self::Other),
        }
    }

    pub(super) fn into_archive(self) -> Result<Archive<'a>> {
        match self {
            Self::Zip(archive) => Ok(archive),
            Self::Compound(compound) if compound.has_encrypted_package() => {
                Err(NoAnswer::Encrypted)
            }
            Self::Compound(_) | Self::Other => Err(NoAnswer::OtherFormat),
        }
    }
}

/// Passes the bytes of an archive's entry to `read`.
pub(super) fn read_entry<T>(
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

fn is_legacy_format(file: &[u8]) -> Result<bool> {
    if file.starts_with(binary::COMPOUND_SIGNATURE) {
        return Ok(Compound::open(file)?.is_legacy_document());
    }
    Ok(binary::is_bare_workbook(file) || binary::is_bare_document(file))
}

fn is_encrypted(file: &[u8]) -> Result<bool> {
    match Container::open(file)? {
        Container::Compound(mut compound) => compound.is_encrypted(),
        Container::Zip(archive) => is_archive_encrypted(archive),
        Container::Other if binary::is_bare_workbook(file) => binary::is_workbook_encrypted(file),
        Container::Other => Err(NoAnswer::OtherFormat),
    }
}

fn is_archive_encrypted(archive: Archive<'_>) -> Result<bool> {
    if Package::new(archive.clone()).is_ok() {
        return any_item(0..archive.len(), |index| Ok(archive.by_index_data(index)?.encrypted()));
    }
    OpenDocument::new(archive)?.is_encrypted()
}
