//! Questions about a PDF's tags, which give its logical structure to assistive software.

use lopdf::{Dictionary, Object};

use super::catalog::in_catalog;
use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, ask};

/// The limit on how often one role is mapped to another, since a role map may have a cycle.
const MAX_ROLE_MAPPINGS: usize = 64;

pub(crate) const TAGS: Family = Family {
    manifests: include_str!("../../../manifests/pdf-tags.toml"),
    questions: &[
        ("pdf.is-tagged", |file| in_catalog(file, is_tagged)),
        ("pdf.has-figure-without-alt", |file| ask(file, has_figure_without_alternative)),
    ],
};

fn is_tagged(pdf: &Pdf, catalog: &Dictionary) -> bool {
    pdf.dictionary(catalog, b"MarkInfo").is_some_and(|marks| pdf.is_true(marks, b"Marked"))
        && pdf.dictionary(catalog, b"StructTreeRoot").is_some()
}

fn has_figure_without_alternative(pdf: &Pdf) -> Result<bool> {
    let Some(root) = pdf.dictionary(pdf.catalog()?, b"StructTreeRoot") else { return Ok(false) };
    pdf.any(pdf.descendants(root, b"K"), |element| {
        Ok(is_figure(pdf, root, element)
            && !pdf.has(element, b"Alt")
            && !pdf.has(element, b"ActualText"))
    })
}

/// Follows an element's role through the role maps. Since PDF 2.0, a role may be in a namespace
/// that has a map of its own.
fn is_figure(pdf: &Pdf, root: &Dictionary, element: &Dictionary) -> bool {
    let mut role = pdf.name(element, b"S");
    let mut namespace = pdf.dictionary(element, b"NS");
    for _ in 0..MAX_ROLE_MAPPINGS {
        if role == b"Figure" {
            return true;
        }
        let map = match namespace {
            Some(namespace) => pdf.dictionary(namespace, b"RoleMapNS"),
            None => pdf.dictionary(root, b"RoleMap"),
        };
        let Some(map) = map else { return false };
        (role, namespace) = match pdf.one_or_many(map, role)[..] {
            [Object::Name(mapped)] => (mapped.as_slice(), None),
            [Object::Name(mapped), Object::Dictionary(other)] => (mapped.as_slice(), Some(other)),
            _ => return false,
        };
    }
    false
}
