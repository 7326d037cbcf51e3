//! The list of questions about PDFs, and the answers that need no module of their own.

use lopdf::Dictionary;

use super::document::{Pdf, load};
use super::framing::{is_truncated, require_header};
use super::page::Page;
use super::{blank, content, fonts, stream};
use crate::answer::{NoAnswer, Result, any_item};
use crate::decode;
use crate::family::Family;

const A4_SHORT_SIDE_POINTS: f32 = 595.28;
const A4_LONG_SIDE_POINTS: f32 = 841.89;
const POINTS_PER_MILLIMETRE: f32 = 2.84;
const PDFA_NAMESPACE: &str = "http://www.aiim.org/pdfa/ns/id/";

pub(crate) const PDF: Family = Family {
    manifests: include_str!("../../manifests/pdf.toml"),
    questions: &[
        ("pdf.parses", parses),
        ("pdf.truncated", is_truncated),
        ("pdf.encrypted", is_encrypted),
        ("pdf.has-blank-page", |file| any_page(file, blank::is_blank)),
        ("pdf.all-pages-blank", are_all_pages_blank),
        ("pdf.fonts-not-embedded", |file| any_page(file, fonts::uses_unembedded_font)),
        ("pdf.has-javascript", |file| any_dictionary(file, is_javascript_action)),
        ("pdf.has-attachment", |file| any_dictionary(file, has_embedded_file)),
        ("pdf.has-form", |file| in_document(file, has_form)),
        ("pdf.has-incremental-update", has_incremental_update),
        ("pdf.has-non-a4-page", |file| any_page(file, is_not_a4)),
        ("pdf.has-rotated-page", |file| any_page(file, |page| Ok(is_rotated(page)))),
        ("pdf.claims-pdfa", |file| in_document(file, claims_pdfa)),
    ],
};

/// Answers whether something was found. A damaged file cannot get a 0, because the lost part may
/// have held a match.
fn answer(is_found: bool, is_damaged: bool) -> Result<bool> {
    if !is_found && is_damaged {
        return Err(NoAnswer::PartlyUnread);
    }
    Ok(is_found)
}

/// Answers whether any page passes `test`. A cross-reference table that needed repair does not
/// count as damage here, since reading a page fails if a part of the page is missing.
fn any_page(file: &[u8], test: impl Fn(&Page<'_>) -> Result<bool>) -> Result<bool> {
    let is_damaged = is_truncated(file)?;
    let pdf = Pdf::open(file)?;
    let is_found = any_item(&Page::all_in(&pdf)?, test)?;
    answer(is_found, is_damaged)
}

/// Answers whether the document passes `test`, which may depend on any object.
fn in_document(file: &[u8], test: impl Fn(&Pdf) -> Result<bool>) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    let is_damaged = is_truncated(file)? || !pdf.is_intact();
    answer(test(&pdf)?, is_damaged)
}

fn any_dictionary(file: &[u8], test: fn(&Dictionary) -> bool) -> Result<bool> {
    in_document(file, |pdf| Ok(pdf.any_reachable_dictionary(test)))
}

fn parses(file: &[u8]) -> Result<bool> {
    require_header(file)?;
    let Ok(document) = load(file) else { return Ok(false) };
    let pdf = Pdf::from_document(document)?;
    if is_truncated(file)? || !pdf.is_intact() {
        return Ok(false);
    }
    let Ok(pages) = Page::all_in(&pdf) else { return Ok(false) };
    Ok(pages.iter().all(|page| content::for_each_mark(page, |_| {}).is_ok()))
}

fn is_encrypted(file: &[u8]) -> Result<bool> {
    let document = load(file)?;
    let was_table_rebuilt = document.xref_section_count == 0;
    let is_damaged = is_truncated(file)? || was_table_rebuilt;
    answer(document.is_encrypted() || document.was_encrypted(), is_damaged)
}

fn has_incremental_update(file: &[u8]) -> Result<bool> {
    let document = load(file)?;
    // A cross-reference table that had to be rebuilt no longer shows the revisions.
    let was_table_rebuilt = document.xref_section_count == 0;
    let is_damaged = is_truncated(file)? || was_table_rebuilt;
    answer(document.revision_count() > 1, is_damaged)
}

fn are_all_pages_blank(file: &[u8]) -> Result<bool> {
    let has_painted_page = any_page(file, |page| Ok(!blank::is_blank(page)?))?;
    Ok(!has_painted_page)
}

/// An action has its type under the key `S`, and any script under the key `JS`.
fn is_javascript_action(dictionary: &Dictionary) -> bool {
    dictionary.has(b"JS") && dictionary.has(b"S")
}

fn has_embedded_file(dictionary: &Dictionary) -> bool {
    dictionary.has(b"EF")
}

fn has_form(pdf: &Pdf) -> Result<bool> {
    let Some(form) = pdf.dictionary(pdf.catalog()?, b"AcroForm") else { return Ok(false) };
    let has_fields = pdf.array(form, b"Fields").is_some_and(|fields| !fields.is_empty());
    Ok(form.has(b"XFA") || has_fields)
}

fn is_not_a4(page: &Page<'_>) -> Result<bool> {
    let visible = page.visible_area()?;
    let points_per_unit = page.number(b"UserUnit").unwrap_or(1.0);
    let width = (visible.right - visible.left) * points_per_unit;
    let height = (visible.top - visible.bottom) * points_per_unit;
    let differs = |side: f32, a4_side: f32| (side - a4_side).abs() > POINTS_PER_MILLIMETRE;
    Ok(differs(width.min(height), A4_SHORT_SIDE_POINTS)
        || differs(width.max(height), A4_LONG_SIDE_POINTS))
}

fn is_rotated(page: &Page<'_>) -> bool {
    page.number(b"Rotate").is_some_and(|degrees| degrees % 360.0 != 0.0)
}

fn claims_pdfa(pdf: &Pdf) -> Result<bool> {
    let Some(metadata) = pdf.get(pdf.catalog()?, b"Metadata") else { return Ok(false) };
    let bytes = stream::decompress(metadata.as_stream()?)?;
    let text = decode::xml_text(&bytes)?.ok_or(NoAnswer::Damaged)?;
    let xmp = roxmltree::Document::parse(text.trim_end_matches('\0'))?;
    let part = (PDFA_NAMESPACE, "part");
    Ok(xmp.descendants().any(|node| node.has_tag_name(part) || node.has_attribute(part)))
}
