//! Questions about the container of an Office document, which its file name often misstates.

use super::open_document::OpenDocument;
use super::package::Package;
use crate::answer::{Result, any_item};
use crate::archive::{self, Archive};
use crate::compound::{self, Compound};
use crate::family::Family;
use crate::signature;

pub(crate) const OFFICE: Family = Family {
    manifests: include_str!("../../manifests/office.toml"),
    questions: &[
        ("office.is-legacy-format", is_legacy_format),
        ("office.is-encrypted", is_encrypted),
    ],
};

fn is_legacy_format(file: &[u8]) -> Result<bool> {
    if signature::is_compound_file(file) {
        return Ok(Compound::open(file)?.is_legacy_document());
    }
    Ok(compound::is_bare_workbook(file) || compound::is_bare_document(file))
}

fn is_encrypted(file: &[u8]) -> Result<bool> {
    if signature::is_compound_file(file) {
        return Compound::open(file)?.is_encrypted();
    }
    if compound::is_bare_workbook(file) {
        return compound::is_workbook_encrypted(file);
    }
    is_archive_encrypted(archive::open(file)?)
}

fn is_archive_encrypted(archive: Archive<'_>) -> Result<bool> {
    if Package::new(archive.clone()).is_ok() {
        return any_item(0..archive.len(), |index| Ok(archive.by_index_data(index)?.encrypted()));
    }
    OpenDocument::new(archive)?.is_encrypted()
}
