//! Questions about the text of a PDF.
//!
//! `interpreter` places a page's glyphs, whose meaning `font` looks up. `layout` puts them in
//! reading order, and `needle` searches the result.
//!
//! The fonts are read with `hayro-cmap` and `read-fonts`, and not by a whole interpreter such as
//! `hayro-interpret` or `pdf_oxide`. Those read past a damaged stream, which would lead to a wrong
//! 0, and their tables add 450 KiB or more of relocated memory to every Stockade process.

mod annotations;
mod font;
mod glyph;
mod indic;
mod interpreter;
mod layout;
mod marks;
mod needle;
mod page_text;
mod placement;
mod presence;
mod quirks;
mod readings;
mod right_to_left;

pub(super) use self::font::{DoubtfulGlyphs, Fonts};
use self::interpreter::read_page;
use self::needle::Needle;
use self::quirks::Quirks;
use super::document::{Pdf, ask};
use super::page::Page;
use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::search;

pub(crate) const PDF_TEXT: Family = Family {
    manifests: include_str!("../../../manifests/pdf-text.toml"),
    questions: &[
        ("pdf.contains", contains),
        ("pdf.has-text-layer", presence::has_text_layer),
        ("pdf.has-unreadable-text", has_unreadable_text),
        ("pdf.image-only", presence::is_image_only),
        ("pdf.text-on-every-page", presence::has_text_on_every_page),
    ],
};

const UNREADABLE_FONT: NoAnswer =
    NoAnswer::Unsupported("text in a font that does not say what its glyphs mean");
const ALTERED_TEXT: NoAnswer =
    NoAnswer::Unsupported("characters that the PDF's producer garbles, or draws as lines");
const GENERATED_PAGES: NoAnswer = NoAnswer::Unsupported("pages that an XFA form generates");

fn contains(file: &[u8]) -> Result<bool> {
    ask(file, |pdf| {
        let needle = Needle::new(&search::needle()?)?;
        let page_numbers = pages_with(&needle, pdf)?;
        search::report_matches("page", &page_numbers);
        Ok(!page_numbers.is_empty())
    })
}

/// Returns the numbers of the pages that have the needle. If none has, all must be understood.
fn pages_with(needle: &Needle, pdf: &Pdf) -> Result<Vec<usize>> {
    let doubtful_glyphs =
        if needle.is_long() { DoubtfulGlyphs::Read } else { DoubtfulGlyphs::Skip };
    let mut fonts = Fonts::new(pdf, doubtful_glyphs);
    let quirks = Quirks::of(pdf);
    let mut page_numbers = Vec::new();
    let mut obstacle = pdf.is_true(pdf.catalog()?, b"NeedsRendering").then_some(GENERATED_PAGES);
    for (number, page) in (1..).zip(Page::all_in(pdf)?) {
        let text = read_page(&page, &mut fonts);
        obstacle = obstacle.or(text.error);
        if text.may_hide(needle) {
            obstacle = obstacle.or(Some(UNREADABLE_FONT));
        }
        let readings = readings::of_glyphs(text.glyphs);
        if readings.iter().chain(&text.values).any(|reading| needle.is_in(reading)) {
            page_numbers.push(number);
        } else if obstacle.is_none() && readings.iter().any(|text| quirks.may_hide(needle, text)) {
            obstacle = Some(ALTERED_TEXT);
        }
    }
    match obstacle {
        Some(obstacle) if page_numbers.is_empty() => Err(obstacle),
        _ => Ok(page_numbers),
    }
}

fn has_unreadable_text(file: &[u8]) -> Result<bool> {
    ask(file, |pdf| {
        let mut fonts = Fonts::new(pdf, DoubtfulGlyphs::Skip);
        pdf.any(Page::all_in(pdf)?, |page| {
            let text = read_page(&page, &mut fonts);
            // With a lost object, a font may only seem to say nothing.
            text.error.map_or(Ok(text.has_unreadable_glyph()), Err)
        })
    })
}
