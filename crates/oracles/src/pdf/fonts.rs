//! Whether fonts are embedded.

use lopdf::Dictionary;

use super::content::{Mark, any_mark};
use super::document::Pdf;
use super::page::Page;
use crate::answer::Result;

/// The keys under which a font descriptor holds an embedded font.
pub(super) const FONT_FILE_KEYS: [&[u8]; 3] = [b"FontFile", b"FontFile2", b"FontFile3"];

pub(super) fn uses_unembedded_font(page: &Page<'_>) -> Result<bool> {
    any_mark(page, |mark| match mark {
        Mark::Text { font, .. } => !is_embedded(page.pdf, font),
        _ => false,
    })
}

pub(super) fn is_embedded(pdf: &Pdf, font: &Dictionary) -> bool {
    // A composite font has its glyphs in a descendant font.
    let font = pdf.first_dictionary_in(font, b"DescendantFonts").unwrap_or(font);
    // The glyphs of a Type 3 font are always content streams of the PDF.
    if pdf.name(font, b"Subtype") == b"Type3" {
        return true;
    }
    let Some(descriptor) = pdf.dictionary(font, b"FontDescriptor") else { return false };
    FONT_FILE_KEYS.iter().any(|key| pdf.get(descriptor, key).is_some())
}
