//! Questions about what a PDF's catalog declares: navigation, layers and attached files.

use std::collections::HashSet;
use std::ptr;

use lopdf::{Dictionary, Object};

use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::objects::{self, any_dictionary_in_use};
use crate::pdf::page::Page;

pub(crate) const CATALOG: Family = Family {
    manifests: include_str!("../../../manifests/pdf-catalog.toml"),
    questions: &[
        ("pdf.has-outline", |file| in_catalog(file, has_outline)),
        ("pdf.has-named-destinations", |file| ask(file, has_named_destinations)),
        ("pdf.has-page-labels", |file| has_dictionary(file, b"PageLabels")),
        ("pdf.has-viewer-preferences", |file| in_catalog(file, has_viewer_preferences)),
        ("pdf.opens-fullscreen", |file| in_catalog(file, opens_full_screen)),
        ("pdf.has-output-intent", |file| has_dictionary(file, b"OutputIntents")),
        ("pdf.has-piece-info", |file| ask(file, has_piece_info)),
        ("pdf.has-optional-content", |file| in_catalog(file, has_layer)),
        ("pdf.has-hidden-layer", |file| in_catalog(file, has_hidden_layer)),
        ("pdf.is-portfolio", |file| has_dictionary(file, b"Collection")),
        ("pdf.has-associated-files", |file| has_dictionary(file, b"AF")),
        ("pdf.has-attachment", |file| {
            any_dictionary_in_use(file, |pdf, keys| pdf.has(keys, b"EF"))
        }),
        ("pdf.has-embedded-file", |file| ask(file, has_embedded_file)),
    ],
};

pub(super) fn in_catalog(file: &[u8], test: impl Fn(&Pdf, &Dictionary) -> bool) -> Result<bool> {
    ask(file, |pdf| Ok(test(pdf, pdf.catalog()?)))
}

/// Answers whether the catalog has a dictionary under `key`, by itself or in an array.
pub(super) fn has_dictionary(file: &[u8], key: &[u8]) -> Result<bool> {
    in_catalog(file, |pdf, catalog| !pdf.dictionaries(catalog, key).is_empty())
}

fn has_outline(pdf: &Pdf, catalog: &Dictionary) -> bool {
    pdf.dictionary(catalog, b"Outlines").is_some_and(|outline| pdf.has(outline, b"First"))
}

fn has_named_destinations(pdf: &Pdf) -> Result<bool> {
    Ok(!pdf.entries(pdf.catalog()?, b"Dests").is_empty() || pdf.has_named(b"Dests")?)
}

fn has_viewer_preferences(pdf: &Pdf, catalog: &Dictionary) -> bool {
    pdf.entries(catalog, b"ViewerPreferences").iter().any(|(key, _)| *key != b"Type")
}

fn opens_full_screen(pdf: &Pdf, catalog: &Dictionary) -> bool {
    pdf.name(catalog, b"PageMode") == b"FullScreen"
}

fn has_piece_info(pdf: &Pdf) -> Result<bool> {
    let has_it = |keys| pdf.dictionary(keys, b"PieceInfo").is_some();
    Ok(has_it(pdf.catalog()?) || pdf.any(Page::all_in(pdf)?, |page| Ok(has_it(page.dictionary)))?)
}

fn has_layer(pdf: &Pdf, catalog: &Dictionary) -> bool {
    let properties = pdf.dictionary(catalog, b"OCProperties");
    properties.is_some_and(|properties| !pdf.dictionaries(properties, b"OCGs").is_empty())
}

fn has_hidden_layer(pdf: &Pdf, catalog: &Dictionary) -> bool {
    let Some(properties) = pdf.dictionary(catalog, b"OCProperties") else { return false };
    let Some(defaults) = pdf.dictionary(properties, b"D") else { return false };
    if !pdf.dictionaries(defaults, b"OFF").is_empty() {
        return true;
    }
    let shown: HashSet<_> =
        pdf.dictionaries(defaults, b"ON").into_iter().map(ptr::from_ref).collect();
    let mut layers = pdf.dictionaries(properties, b"OCGs").into_iter();
    pdf.name(defaults, b"BaseState") == b"OFF"
        && layers.any(|layer| !shown.contains(&ptr::from_ref(layer)))
}

fn has_embedded_file(pdf: &Pdf) -> Result<bool> {
    let is_embedded_file = |object: &Object| match object {
        Object::Stream(stream) => pdf.name(&stream.dict, b"Type") == b"EmbeddedFile",
        Object::Dictionary(keys) => {
            !pdf.entries(keys, b"EF").is_empty() || pdf.name(keys, b"Subtype") == b"FileAttachment"
        }
        _ => false,
    };
    Ok(pdf.has_named(b"EmbeddedFiles")?
        || pdf.any(objects::current(pdf)?, |object| Ok(is_embedded_file(object)))?)
}
