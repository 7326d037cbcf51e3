//! Questions about OpenDocument files and EPUB books. Each is a ZIP archive that states its media
//! type in an entry named `mimetype`.

use std::io::Read;

use super::markup::{self, Element, Node, Vocabulary};
use crate::answer::{NoAnswer, Result};
use crate::archive::{self, Archive, read_entry};
use crate::family::Family;

const MAX_MEDIA_TYPE_BYTES: u64 = 128;
const ODF_MEDIA_TYPE_PREFIX: &str = "application/vnd.oasis.opendocument.";
const ODF_MANIFEST: &str = "META-INF/manifest.xml";
const MACRO_FOLDERS: [&[u8]; 2] = [b"Basic/", b"Scripts/"];
/// The entry that holds the whole document, if even the names of its entries are encrypted.
const ENCRYPTED_PACKAGE: &str = "encrypted-package";
const EPUB_MEDIA_TYPE: &[u8] = b"application/epub+zip";

pub(crate) const ODF: Family = Family {
    manifests: include_str!("../../manifests/odf.toml"),
    questions: &[("odf.has-macros", has_macros)],
};

pub(crate) const EPUB: Family = Family {
    manifests: include_str!("../../manifests/epub.toml"),
    questions: &[("epub.has-encryption", declares_encryption)],
};

pub(super) struct OpenDocument<'a>(Archive<'a>);

impl<'a> OpenDocument<'a> {
    pub(super) fn new(archive: Archive<'a>) -> Result<Self> {
        let media_type = media_type(&archive)?;
        let document = Self(archive);
        let is_open_document = match media_type {
            Some(media_type) => media_type.starts_with(ODF_MEDIA_TYPE_PREFIX.as_bytes()),
            // The entry is optional, and the manifest states the type too.
            None if document.0.index_for_name(ODF_MANIFEST).is_some() => {
                document.has_in_manifest(|entry| {
                    let stated = entry.attribute_in(Vocabulary::OdfManifest, "media-type")?;
                    Ok(stated.is_some_and(|stated| stated.starts_with(ODF_MEDIA_TYPE_PREFIX)))
                })?
            }
            None => false,
        };
        if is_open_document { Ok(document) } else { Err(NoAnswer::OtherFormat) }
    }

    pub(super) fn is_encrypted(&self) -> Result<bool> {
        self.has_in_manifest(|element| Ok(element.is(Vocabulary::OdfManifest, "encryption-data")))
    }

    fn has_in_manifest(&self, test: fn(&Element<'_>) -> Result<bool>) -> Result<bool> {
        let index = self.0.index_for_name(ODF_MANIFEST).ok_or(NoAnswer::Damaged)?;
        read_entry(&self.0, index, |manifest| {
            markup::any_node(manifest, &mut |node| match node {
                Node::Start(element) => test(&element),
                Node::End(..) | Node::Text(_) => Ok(false),
            })
        })
    }
}

fn has_macros(file: &[u8]) -> Result<bool> {
    let OpenDocument(archive) = OpenDocument::new(archive::open(file)?)?;
    if archive.index_for_name(ENCRYPTED_PACKAGE).is_some() {
        return Err(NoAnswer::Encrypted);
    }
    let is_in_macro_folder = |name: &[u8]| {
        MACRO_FOLDERS.iter().any(|folder| name.starts_with(folder) && name != *folder)
    };
    Ok(archive.file_names_raw().any(is_in_macro_folder))
}

fn declares_encryption(file: &[u8]) -> Result<bool> {
    let archive = archive::open(file)?;
    if media_type(&archive)?.as_deref() != Some(EPUB_MEDIA_TYPE) {
        return Err(NoAnswer::OtherFormat);
    }
    Ok(archive.index_for_name("META-INF/encryption.xml").is_some())
}

/// The entry should be the first and hold no line break, but readers accept files that err in both.
fn media_type(archive: &Archive<'_>) -> Result<Option<Vec<u8>>> {
    let Some(index) = archive.index_for_name("mimetype") else { return Ok(None) };
    let mut stated = Vec::new();
    read_entry(archive, index, |entry| {
        Ok(entry.take(MAX_MEDIA_TYPE_BYTES).read_to_end(&mut stated)?)
    })?;
    Ok(Some(stated.trim_ascii().to_vec()))
}
