//! Questions about Word documents.

mod search;

use super::markup::{Element, Vocabulary};
use super::package::Package;
use super::part_name::PartName;
use crate::answer::{Result, any_item};
use crate::family::Family;

/// The elements that mark inserted, deleted or moved content.
const CONTENT_REVISIONS: [&str; 6] = ["ins", "del", "moveFrom", "moveTo", "cellIns", "cellDel"];
/// The elements that mark a change of format. `tblGridChange` is not among them: it has no author
/// or date, and only records a table's earlier grid.
const FORMAT_REVISIONS: [&str; 9] = [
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

pub(crate) const DOCX: Family = Family {
    manifests: include_str!("../../../manifests/docx.toml"),
    questions: &[
        ("docx.contains", search::contains),
        ("docx.has-tracked-changes", |file| has_in_any_part(file, is_tracked_change)),
        ("docx.has-revision-markup", |file| has_in_any_part(file, is_revision_markup)),
        ("docx.has-comments", |file| has_in_any_part(file, |name| name == "comment")),
        ("docx.has-field-codes", |file| has_in_body(file, is_field_code)),
        ("docx.has-hidden-text", |file| has_in_body(file, hides_text)),
        ("docx.has-attached-template", |file| has_in_settings(file, names_template)),
        ("docx.has-document-protection", |file| has_in_settings(file, declares_protection)),
        ("docx.has-embedded-object", has_embedded_object),
    ],
};

fn open(file: &[u8]) -> Result<(Package<'_>, PartName)> {
    Package::open_as(file, Vocabulary::Word)
}

/// Looks for an element by its name. Headers, footnotes and comments are parts of their own.
fn has_in_any_part(file: &[u8], is_wanted: fn(&str) -> bool) -> Result<bool> {
    let (package, main) = open(file)?;
    let mut parts = package.xml_parts();
    // Custom XML is a program's own data, which may quote Word's markup.
    parts.retain(|part| **part != main && !part.is_in(b"customxml/"));
    parts.push(&main);
    any_item(parts, |part| {
        package.any_element(part, |element| {
            Ok(element.vocabulary == Vocabulary::Word && is_wanted(element.name))
        })
    })
}

fn is_tracked_change(name: &str) -> bool {
    CONTENT_REVISIONS.contains(&name) || FORMAT_REVISIONS.contains(&name)
}

fn is_revision_markup(name: &str) -> bool {
    CONTENT_REVISIONS.contains(&name) || name.ends_with("Change")
}

fn has_in_body(file: &[u8], test: fn(&Element<'_>) -> Result<bool>) -> Result<bool> {
    let (package, main) = open(file)?;
    package.any_element(&main, test)
}

fn is_field_code(element: &Element<'_>) -> Result<bool> {
    Ok(element.is(Vocabulary::Word, "fldSimple") || element.is(Vocabulary::Word, "instrText"))
}

fn hides_text(element: &Element<'_>) -> Result<bool> {
    Ok(element.is(Vocabulary::Word, "vanish")
        && element.flag(Vocabulary::Word, "val")? != Some(false))
}

fn has_in_settings(file: &[u8], test: fn(&Package<'_>, &PartName) -> Result<bool>) -> Result<bool> {
    let (package, main) = open(file)?;
    any_item(package.targets(&main, "settings")?, |settings| test(&package, &settings))
}

fn names_template(package: &Package<'_>, settings: &PartName) -> Result<bool> {
    Ok(package.relationships(settings)?.iter().any(|link| link.is("attachedTemplate")))
}

fn declares_protection(package: &Package<'_>, settings: &PartName) -> Result<bool> {
    package.any_element(settings, |element| Ok(element.is(Vocabulary::Word, "documentProtection")))
}

fn has_embedded_object(file: &[u8]) -> Result<bool> {
    let (package, main) = open(file)?;
    let relationships = package.relationships(&main)?;
    let mut internal = relationships.iter().filter(|link| link.target.is_some());
    Ok(internal.any(|link| link.is("oleObject") || link.is("package")))
}
