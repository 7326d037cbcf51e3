//! Questions about Office documents. Such a document is a ZIP archive whose entries are called
//! *parts*.

use std::io::Read;

use roxmltree::{Document, Node};

use crate::answer::{NoAnswer, Result, any_item};
use crate::archive::{self, Archive};
use crate::decode;
use crate::family::Family;

const MAX_PART_BYTES: u64 = 128 << 20;
/// The part that every Office document has, and that lists the types of the other parts.
const CONTENT_TYPES_PART: &str = "[Content_Types].xml";
const TRACKED_CHANGE_ELEMENTS: &[&str] = &[
    "ins",
    "del",
    "moveFrom",
    "moveTo",
    "cellIns",
    "cellDel",
    "cellMerge",
    "rPrChange",
    "pPrChange",
    "sectPrChange",
    "tblPrChange",
    "tblPrExChange",
    "trPrChange",
    "tcPrChange",
    "numberingChange",
];

pub(crate) const OOXML: Family = Family {
    manifests: include_str!("../manifests/ooxml.toml"),
    questions: &[
        ("ooxml.has-macros", has_macros),
        ("ooxml.has-external-relationship", has_external_relationship),
    ],
};

pub(crate) const DOCX: Family = Family {
    manifests: include_str!("../manifests/docx.toml"),
    questions: &[
        ("docx.has-tracked-changes", |file| has_word_element(file, TRACKED_CHANGE_ELEMENTS)),
        ("docx.has-comments", |file| has_word_element(file, &["comment"])),
    ],
};

/// Looks for a part with the usual name of a VBA project, and for a relationship that makes a part
/// of any name a macro. A content type alone proves nothing, since the type may be left over.
fn has_macros(file: &[u8]) -> Result<bool> {
    let mut archive = archive::open(file)?;
    let has_project_part =
        archive.file_names_raw().any(|name| name.to_ascii_lowercase().ends_with(b"vbaproject.bin"));
    let has_macro_relationship =
        has_element(&mut archive, is_relationships_part, is_macro_relationship)?;
    Ok(has_project_part || has_macro_relationship)
}

fn is_macro_relationship(element: Node<'_, '_>) -> bool {
    let Some(kind) = element.attribute("Type") else { return false };
    kind.ends_with("/vbaProject") || kind.ends_with("Macrosheet")
}

fn has_external_relationship(file: &[u8]) -> Result<bool> {
    let mut archive = archive::open(file)?;
    let is_external = |element: Node<'_, '_>| element.attribute("TargetMode") == Some("External");
    has_element(&mut archive, is_relationships_part, is_external)
}

fn is_relationships_part(name: &[u8]) -> bool {
    name.ends_with(b".rels")
}

/// Returns whether a Word document has an element with one of these names. The search covers more
/// than the body, because headers, footnotes and comments are separate parts.
fn has_word_element(file: &[u8], element_names: &[&str]) -> Result<bool> {
    let mut archive = archive::open(file)?;
    let is_word = has_element(
        &mut archive,
        |name| name == CONTENT_TYPES_PART.as_bytes(),
        declares_word_type,
    )?;
    if !is_word {
        return Err(NoAnswer::OtherFormat);
    }
    has_element(&mut archive, is_document_part, |element| {
        let tag = element.tag_name();
        let is_in_word_namespace =
            tag.namespace().is_some_and(|namespace| namespace.contains("/wordprocessingml/"));
        element_names.contains(&tag.name()) && is_in_word_namespace
    })
}

fn declares_word_type(element: Node<'_, '_>) -> bool {
    let Some(content_type) = element.attribute("ContentType") else { return false };
    let content_type = content_type.to_ascii_lowercase();
    content_type.contains("wordprocessingml") || content_type.contains("ms-word")
}

fn is_document_part(name: &[u8]) -> bool {
    name.ends_with(b".xml") && !name.starts_with(b"customXml/")
}

/// Returns whether an element passes `test`, in any part whose name `selects_part` accepts.
fn has_element(
    archive: &mut Archive<'_>,
    selects_part: impl Fn(&[u8]) -> bool,
    test: impl Fn(Node<'_, '_>) -> bool,
) -> Result<bool> {
    if archive.index_for_name(CONTENT_TYPES_PART).is_none() {
        return Err(NoAnswer::OtherFormat);
    }
    // Names are not decoded, since two different names can decode to the same text.
    let selected: Vec<usize> = archive
        .file_names_raw()
        .enumerate()
        .filter(|(_, name)| selects_part(name))
        .map(|(index, _)| index)
        .collect();
    any_item(selected, |index| {
        let mut part = Vec::new();
        archive.by_index(index)?.take(MAX_PART_BYTES).read_to_end(&mut part)?;
        let text = decode::xml_text(&part)?.ok_or(NoAnswer::Damaged)?;
        Ok(Document::parse(&text)?.descendants().any(&test))
    })
}
