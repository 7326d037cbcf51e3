//! Questions about the text of a PDF.
//!
//! `interpreter` places a page's glyphs, whose meaning `font` looks up. `layout` puts them in
//! reading order, and `needle` searches the result.

mod annotations;
mod font;
mod glyph;
mod indic;
mod interpreter;
mod layout;
mod marks;
mod needle;
mod operations;
mod presence;
mod readings;
mod right_to_left;

pub(super) use self::font::{DoubtfulGlyphs, Fonts};
use self::interpreter::read_page;
use self::needle::Needle;
use super::document::{Pdf, ask};
use super::framing::is_truncated;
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

fn contains(file: &[u8]) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    let needle = Needle::new(&search::needle()?)?;
    let doubtful_glyphs =
        if needle.is_long() { DoubtfulGlyphs::Read } else { DoubtfulGlyphs::Skip };
    let mut fonts = Fonts::new(&pdf, doubtful_glyphs);
    let mut page_numbers = Vec::new();
    let mut obstacle = require_all_pages(file, &pdf).err();
    for (number, page) in (1..).zip(Page::all_in(&pdf)?) {
        let text = read_page(&page, &mut fonts);
        obstacle = obstacle.or(text.error);
        if text.has_unreadable_glyph() || (needle.has_symbol() && text.has_unnamed_symbol()) {
            obstacle = obstacle.or(Some(UNREADABLE_FONT));
        }
        let readings = readings::of_glyphs(text.glyphs);
        if readings.iter().chain(&text.values).any(|reading| needle.is_in(reading)) {
            page_numbers.push(number);
        }
    }
    if let Some(obstacle) = obstacle
        && page_numbers.is_empty()
    {
        return Err(obstacle);
    }
    search::report_matches("page", &page_numbers);
    Ok(!page_numbers.is_empty())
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

/// Fails if a reader would show pages that are not those of the page tree.
fn require_all_pages(file: &[u8], pdf: &Pdf) -> Result<()> {
    if is_truncated(file)? {
        return Err(NoAnswer::PartlyUnread);
    }
    if pdf.is_true(pdf.catalog()?, b"NeedsRendering") {
        return Err(NoAnswer::Unsupported("pages that an XFA form generates"));
    }
    Ok(())
}
