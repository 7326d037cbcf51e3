//! What a font says about itself: whether the font is embedded, and what its codes mean.

use std::collections::HashMap;

use lopdf::{Dictionary, Encoding, Object};

use super::content::{Mark, any_mark};
use super::document::Pdf;
use super::page::Page;
use crate::answer::{NoAnswer, Result};

/// The keys under which a font descriptor holds an embedded font.
const FONT_FILE_KEYS: [&[u8]; 3] = [b"FontFile", b"FontFile2", b"FontFile3"];

pub(super) fn uses_unembedded_font(page: &Page<'_>) -> Result<bool> {
    any_mark(page, |mark| match mark {
        Mark::Text { font, .. } => !is_embedded(page.pdf, font),
        Mark::WhiteFill { .. } | Mark::Other => false,
    })
}

fn is_embedded(pdf: &Pdf, font: &Dictionary) -> bool {
    // A composite font has its glyphs in a descendant font.
    let font = pdf.first_dictionary_in(font, b"DescendantFonts").unwrap_or(font);
    // The glyphs of a Type 3 font are always content streams of the PDF.
    if pdf.name(font, b"Subtype") == b"Type3" {
        return true;
    }
    let Some(descriptor) = pdf.dictionary(font, b"FontDescriptor") else { return false };
    FONT_FILE_KEYS.iter().any(|key| pdf.get(descriptor, key).is_some())
}

/// Turns character codes into text.
pub(super) struct TextDecoder<'pdf> {
    pdf: &'pdf Pdf,
    /// A cache of [`known_encoding`], by the address of the font.
    encodings: HashMap<*const Dictionary, Option<Encoding<'pdf>>>,
}

impl<'pdf> TextDecoder<'pdf> {
    pub(super) fn new(pdf: &'pdf Pdf) -> Self {
        Self { pdf, encodings: HashMap::new() }
    }

    /// Appends the text of the codes. After an error, `text` may have gained a part of that text.
    pub(super) fn append(
        &mut self,
        font: &'pdf Dictionary,
        codes: &[u8],
        text: &mut String,
    ) -> Result<(), NoAnswer> {
        let pdf = self.pdf;
        let cached = self.encodings.entry(font).or_insert_with(|| known_encoding(pdf, font));
        let encoding = cached.as_ref().ok_or(NoAnswer::UnknownEncoding)?;
        let previous_length = text.len();
        encoding.write_to_string(codes, text).map_err(|_| NoAnswer::UnknownEncoding)?;

        // A code that `lopdf` cannot map is either dropped or replaced. Each byte is one code,
        // except in a composite font.
        let appended = &text[previous_length..];
        let min_characters = if is_composite(pdf, font) { 1 } else { codes.len() };
        if appended.chars().count() < min_characters
            || appended.contains(char::REPLACEMENT_CHARACTER)
        {
            return Err(NoAnswer::UnknownEncoding);
        }
        Ok(())
    }
}

/// Returns a font's encoding, if the font really says what its codes mean. `lopdf` returns an
/// encoding for other fonts too, and reads their codes as Latin letters.
fn known_encoding<'pdf>(pdf: &'pdf Pdf, font: &'pdf Dictionary) -> Option<Encoding<'pdf>> {
    let encoding = font.get_font_encoding(&pdf.document).ok()?;
    let is_known = if font.has(b"ToUnicode") {
        true
    } else if is_composite(pdf, font) {
        pdf.name(font, b"Encoding").starts_with(b"Uni")
    } else if let Some(Object::Dictionary(custom)) = pdf.get(font, b"Encoding")
        && custom.has(b"Differences")
    {
        matches!(encoding, Encoding::Differences(_))
    } else {
        !matches!(pdf.name(font, b"BaseFont"), b"Symbol" | b"ZapfDingbats")
    };
    is_known.then_some(encoding)
}

fn is_composite(pdf: &Pdf, font: &Dictionary) -> bool {
    pdf.name(font, b"Subtype") == b"Type0"
}
