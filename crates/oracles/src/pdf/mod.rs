//! Questions about PDFs.

mod content;
mod document;
mod marks;

use lopdf::{Dictionary, Document};
use memchr::memmem;
use stockade_oracle_sdk::Result;

use self::document::{Page, Pdf};
use crate::{Bundled, Family, any, data, within_scope};

const A4_POINTS: [f32; 2] = [595.28, 841.89];
const A_MILLIMETRE: f32 = 2.84;
const PDFA_NAMESPACE: &str = "http://www.aiim.org/pdfa/ns/id/";

pub(crate) const PDF: Family = Family {
    accepts: &["application/pdf"],
    oracles: &[
        Bundled {
            name: "pdf.parses",
            question: "Does the PDF parse without repair?",
            one: "its cross-references, objects, pages and their content all read as written",
            zero: "some part is missing or damaged",
            ask: parses,
        },
        Bundled {
            name: "pdf.truncated",
            question: "Does the PDF look cut short?",
            one: "its last revision has no end",
            zero: "it ends as a PDF should",
            ask: is_truncated,
        },
        Bundled {
            name: "pdf.encrypted",
            question: "Is the PDF encrypted?",
            one: "it is, whether or not it needs a password to open",
            zero: "it is not",
            ask: is_encrypted,
        },
        Bundled {
            name: "pdf.has-blank-page",
            question: "Does the PDF have at least one page that paints nothing visible?",
            one: "at least one page has no painting operator, or only full-page white fills",
            zero: "every page paints something",
            ask: |file| any_page(file, marks::is_blank),
        },
        Bundled {
            name: "pdf.all-pages-blank",
            question: "Does every page of the PDF paint nothing visible?",
            one: "no page has a painting operator, but for full-page white fills",
            zero: "some page paints something",
            ask: |file| Ok(!any_page(file, |page| Ok(!marks::is_blank(page)?))?),
        },
        Bundled {
            name: "pdf.fonts-not-embedded",
            question: "Does the PDF use a font that it does not embed?",
            one: "some text on a page is set in such a font, the 14 standard ones included",
            zero: "every font in use is embedded",
            ask: |file| any_page(file, marks::uses_a_missing_font),
        },
        Bundled {
            name: "pdf.has-javascript",
            question: "Does the PDF hold JavaScript?",
            one: "some action has a script",
            zero: "none has",
            ask: |file| {
                any_dictionary(file, |dictionary| dictionary.has(b"JS") && dictionary.has(b"S"))
            },
        },
        Bundled {
            name: "pdf.has-attachment",
            question: "Does the PDF embed a file?",
            one: "it has at least one attachment",
            zero: "it has none",
            ask: |file| any_dictionary(file, |dictionary| dictionary.has(b"EF")),
        },
        Bundled {
            name: "pdf.has-form",
            question: "Does the PDF have form fields?",
            one: "it has at least one field, or an XFA form",
            zero: "it has none",
            ask: |file| anywhere(file, has_form),
        },
        Bundled {
            name: "pdf.has-incremental-update",
            question: "Was the PDF appended to after it was saved?",
            one: "it has more than one revision",
            zero: "it has one",
            ask: has_incremental_update,
        },
        Bundled {
            name: "pdf.has-non-a4-page",
            question: "Does the PDF have a page that is not A4?",
            one: "some page is over 1 mm off A4, upright or on its side",
            zero: "every page is A4",
            ask: |file| any_page(file, is_not_a4),
        },
        Bundled {
            name: "pdf.has-rotated-page",
            question: "Does the PDF have a rotated page?",
            one: "some page has a rotation other than zero",
            zero: "no page has",
            ask: |file| {
                any_page(file, |page| {
                    Ok(page.number(b"Rotate").is_some_and(|angle| angle % 360.0 != 0.0))
                })
            },
        },
        Bundled {
            name: "pdf.claims-pdfa",
            question: "Does the PDF claim to be PDF/A?",
            one: "its XMP metadata names a part of PDF/A",
            zero: "it makes no such claim",
            ask: |file| anywhere(file, claims_pdfa),
        },
        Bundled {
            name: "pdf.contains",
            question: "Does the extracted text of the PDF contain ${needle}?",
            one: "some page has it, in the same case, white space aside",
            zero: "no page has it as text",
            ask: marks::contains,
        },
    ],
};

pub(crate) fn has_header(file: &[u8]) -> bool {
    memmem::find(&file[..file.len().min(1024)], b"%PDF-").is_some()
}

fn load(file: &[u8]) -> Result<Document> {
    within_scope(has_header(file))?;
    Ok(Document::load_mem(file)?)
}

/// What is sought may be in a part that is lost, so damage spoils a "no".
fn found_unless(is_damaged: bool, is_found: bool) -> Result<bool> {
    within_scope(is_found || !is_damaged).map(|()| is_found)
}

/// Pages are read strictly, so a table that merely needed repair does no harm.
fn any_page(file: &[u8], test: impl Fn(&Page<'_>) -> Result<bool>) -> Result<bool> {
    found_unless(is_truncated(file)?, any(&Pdf::open(file)?.pages()?, test)?)
}

fn anywhere(file: &[u8], test: impl Fn(&Pdf) -> Result<bool>) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    found_unless(is_truncated(file)? || !pdf.is_whole(), test(&pdf)?)
}

fn any_dictionary(file: &[u8], test: impl Fn(&Dictionary) -> bool) -> Result<bool> {
    anywhere(file, |pdf| Ok(pdf.dictionaries().any(&test)))
}

fn is_encrypted(file: &[u8]) -> Result<bool> {
    let document = load(file)?;
    found_unless(
        is_truncated(file)? || document.xref_section_count == 0,
        document.is_encrypted() || document.was_encrypted(),
    )
}

fn parses(file: &[u8]) -> Result<bool> {
    let Ok(document) = load(file) else { return within_scope(has_header(file)).map(|()| false) };
    let pdf = Pdf::unlocked(document)?;
    let reads = |page: &Page<'_>| content::walk(page, &mut |_| Ok(())).is_ok();
    Ok(!is_truncated(file)?
        && pdf.is_whole()
        && pdf.pages().is_ok_and(|pages| pages.iter().all(reads)))
}

fn is_truncated(file: &[u8]) -> Result<bool> {
    within_scope(has_header(file))?;
    let Some(end) = memmem::rfind(file, b"%%EOF") else { return Ok(true) };
    let (body, after) = file.split_at(end);
    // Other bytes after the end are harmless. These begin a revision that never ends.
    let goes_on = [&b" obj"[..], b"xref"].iter().any(|start| memmem::find(after, start).is_some());
    let offset: Option<usize> = memmem::rfind(body, b"startxref").and_then(|at| {
        str::from_utf8(body[at + "startxref".len()..].trim_ascii()).ok()?.parse().ok()
    });
    let Some(offset) = offset.filter(|_| !goes_on) else { return Ok(goes_on) };
    let has_table = |header: usize| {
        let there = file.get(header.saturating_add(offset)..).unwrap_or_default();
        there.starts_with(b"xref")
            || memmem::find(&there[..there.len().min(16)], b" 0 obj").is_some()
    };
    let mut headers = memmem::find_iter(file, b"%PDF-");
    let ends_an_attachment = !headers.next().is_some_and(has_table) && headers.any(has_table);
    // The first section of a linearised file ends in an offset of 0.
    Ok(offset == 0 || offset > file.len() || ends_an_attachment)
}

fn has_form(pdf: &Pdf) -> Result<bool> {
    let Some(form) = pdf.dictionary(pdf.document.catalog()?, b"AcroForm") else { return Ok(false) };
    let fields = pdf.get(form, b"Fields").and_then(|fields| fields.as_array().ok());
    Ok(form.has(b"XFA") || fields.is_some_and(|fields| !fields.is_empty()))
}

fn has_incremental_update(file: &[u8]) -> Result<bool> {
    let document = load(file)?;
    // A table that had to be rebuilt has lost its history.
    found_unless(
        is_truncated(file)? || document.xref_section_count == 0,
        document.revision_count() > 1,
    )
}

fn is_not_a4(page: &Page<'_>) -> Result<bool> {
    let ([left, bottom, right, top], unit) =
        (page.visible_box()?, page.number(b"UserUnit").unwrap_or(1.0));
    let (width, height) = ((right - left) * unit, (top - bottom) * unit);
    let sides = [width.min(height), width.max(height)];
    Ok(sides.iter().zip(A4_POINTS).any(|(side, a4)| (side - a4).abs() > A_MILLIMETRE))
}

fn claims_pdfa(pdf: &Pdf) -> Result<bool> {
    let Some(metadata) = pdf.get(pdf.document.catalog()?, b"Metadata") else { return Ok(false) };
    let xmp = document::decoded(metadata.as_stream()?)?;
    let xmp = data::xml_text(&xmp)?.ok_or("the metadata is not text")?;
    let part = (PDFA_NAMESPACE, "part");
    let xmp = roxmltree::Document::parse(xmp.trim_end_matches('\0'))?;
    Ok(xmp.descendants().any(|node| node.has_tag_name(part) || node.has_attribute(part)))
}
