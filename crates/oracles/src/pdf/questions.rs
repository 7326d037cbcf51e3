//! The list of questions about PDFs, and the answers that need no module of their own.

use lopdf::Dictionary;
use stockade_oracle_sdk::Result;

use super::document::{Pdf, load};
use super::framing::{is_truncated, require_header};
use super::page::Page;
use super::{blank, content, fonts, stream, text};
use crate::answer::{NoAnswer, any_item};
use crate::decode;
use crate::oracle::{Family, Oracle};

const A4_SHORT_SIDE_POINTS: f32 = 595.28;
const A4_LONG_SIDE_POINTS: f32 = 841.89;
const POINTS_PER_MILLIMETRE: f32 = 2.84;
const PDFA_NAMESPACE: &str = "http://www.aiim.org/pdfa/ns/id/";

pub(crate) const PDF: Family = Family {
    accepts: &["application/pdf"],
    oracles: &[
        Oracle {
            name: "pdf.parses",
            question: "Does the PDF parse without repair?",
            one: "its cross-references, objects, pages and their content all read as written",
            zero: "some part is missing or damaged",
            ask: parses,
        },
        Oracle {
            name: "pdf.truncated",
            question: "Does the PDF look cut short?",
            one: "its last revision has no end",
            zero: "it ends as a PDF should",
            ask: is_truncated,
        },
        Oracle {
            name: "pdf.encrypted",
            question: "Is the PDF encrypted?",
            one: "it is, whether or not it needs a password to open",
            zero: "it is not",
            ask: is_encrypted,
        },
        Oracle {
            name: "pdf.has-blank-page",
            question: "Does the PDF have at least one page that paints nothing visible?",
            one: "at least one page has no painting operator, or only full-page white fills",
            zero: "every page paints something",
            ask: |file| any_page(file, blank::is_blank),
        },
        Oracle {
            name: "pdf.all-pages-blank",
            question: "Does every page of the PDF paint nothing visible?",
            one: "no page has a painting operator, but for full-page white fills",
            zero: "some page paints something",
            ask: are_all_pages_blank,
        },
        Oracle {
            name: "pdf.fonts-not-embedded",
            question: "Does the PDF use a font that it does not embed?",
            one: "some text on a page is set in such a font, the 14 standard ones included",
            zero: "every font in use is embedded",
            ask: |file| any_page(file, fonts::uses_unembedded_font),
        },
        Oracle {
            name: "pdf.has-javascript",
            question: "Does the PDF hold JavaScript?",
            one: "some action has a script",
            zero: "none has",
            ask: |file| any_dictionary(file, is_javascript_action),
        },
        Oracle {
            name: "pdf.has-attachment",
            question: "Does the PDF embed a file?",
            one: "it has at least one attachment",
            zero: "it has none",
            ask: |file| any_dictionary(file, has_embedded_file),
        },
        Oracle {
            name: "pdf.has-form",
            question: "Does the PDF have form fields?",
            one: "it has at least one field, or an XFA form",
            zero: "it has none",
            ask: |file| in_document(file, has_form),
        },
        Oracle {
            name: "pdf.has-incremental-update",
            question: "Was the PDF appended to after it was saved?",
            one: "it has more than one revision",
            zero: "it has one",
            ask: has_incremental_update,
        },
        Oracle {
            name: "pdf.has-non-a4-page",
            question: "Does the PDF have a page that is not A4?",
            one: "some page is over 1 mm off A4, upright or on its side",
            zero: "every page is A4",
            ask: |file| any_page(file, is_not_a4),
        },
        Oracle {
            name: "pdf.has-rotated-page",
            question: "Does the PDF have a rotated page?",
            one: "some page has a rotation other than zero",
            zero: "no page has",
            ask: |file| any_page(file, |page| Ok(is_rotated(page))),
        },
        Oracle {
            name: "pdf.claims-pdfa",
            question: "Does the PDF claim to be PDF/A?",
            one: "its XMP metadata names a part of PDF/A",
            zero: "it makes no such claim",
            ask: |file| in_document(file, claims_pdfa),
        },
        Oracle {
            name: "pdf.contains",
            question: "Does the extracted text of the PDF contain ${needle}?",
            one: "some page has it, in the same case, white space aside",
            zero: "no page has it as text",
            ask: text::contains,
        },
    ],
};

/// Answers whether something was found. A damaged file cannot get a 0, because the lost part may
/// have held a match.
fn answer(is_found: bool, is_damaged: bool) -> Result<bool> {
    if !is_found && is_damaged {
        return Err(NoAnswer::PartlyUnread.into());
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
