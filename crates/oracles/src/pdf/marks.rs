//! What the marks on a page amount to: blankness, fonts and text.

use std::collections::HashMap;

use lopdf::{Dictionary, Encoding, Object};
use stockade_oracle_sdk::{self as sdk, Result};

use super::content::{Mark, walk};
use super::document::{Page, Pdf};
use crate::{found_on, within_scope};

/// Producers round a page's size, in points.
const SLACK: f32 = 1.0;

/// Each font's way from codes to text, if it has one, worked out once.
struct Fonts<'pdf> {
    pdf: &'pdf Pdf,
    encodings: HashMap<*const Dictionary, Option<Encoding<'pdf>>>,
}

impl<'pdf> Fonts<'pdf> {
    fn of(pdf: &'pdf Pdf) -> Self {
        Self { pdf, encodings: HashMap::new() }
    }

    /// False if the codes cannot be turned into text.
    fn append(&mut self, font: &'pdf Dictionary, codes: &[u8], text: &mut String) -> bool {
        let pdf = self.pdf;
        let encoding = self.encodings.entry(font).or_insert_with(|| encoding_of(pdf, font));
        let before = text.len();
        let fewest = if pdf.name(font, b"Subtype") == b"Type0" { 1 } else { codes.len() };
        encoding.as_ref().is_some_and(|encoding| encoding.write_to_string(codes, text).is_ok())
            && text[before..].chars().count() >= fewest
            && !text[before..].contains(char::REPLACEMENT_CHARACTER)
    }
}

/// Where `lopdf` does not know a font's codes, it reads them as Latin letters.
fn encoding_of<'pdf>(pdf: &'pdf Pdf, font: &'pdf Dictionary) -> Option<Encoding<'pdf>> {
    let encoding = font.get_font_encoding(&pdf.document).ok()?;
    let is_known = match pdf.get(font, b"Encoding") {
        _ if font.has(b"ToUnicode") => true,
        _ if pdf.name(font, b"Subtype") == b"Type0" => {
            pdf.name(font, b"Encoding").starts_with(b"Uni")
        }
        Some(Object::Dictionary(own)) if own.has(b"Differences") => {
            matches!(encoding, Encoding::Differences(_))
        }
        _ => !matches!(pdf.name(font, b"BaseFont"), b"Symbol" | b"ZapfDingbats"),
    };
    is_known.then_some(encoding)
}

pub(super) fn is_blank(page: &Page<'_>) -> Result<bool> {
    let (visible, mut fonts, mut is_painted) = (page.visible_box()?, Fonts::of(page.pdf), false);
    let walked = walk(page, &mut |mark| {
        is_painted = match mark {
            Mark::Text { font, codes, is_visible } => {
                let mut text = String::new();
                is_visible
                    && !(fonts.append(font, codes, &mut text)
                        && text.chars().all(|c| matches!(c, ' ' | '\u{A0}')))
            }
            Mark::WhiteFill { corners } => !covers(corners, visible),
            Mark::Other => true,
        };
        // One mark settles it, so the rest need not be read.
        within_scope(!is_painted)
    });
    if is_painted { Ok(false) } else { walked.map(|()| true) }
}

/// Whether a path is one upright rectangle around the whole box.
fn covers(corners: &[[f32; 2]], [left, bottom, right, top]: [f32; 4]) -> bool {
    let side = |value: f32, low: f32, high: f32| match value {
        _ if value <= low + SLACK => Some(0),
        _ => (value >= high - SLACK).then_some(1),
    };
    let reached = corners.iter().try_fold(0, |reached, [x, y]| {
        Some(reached | 1 << (2 * side(*x, left, right)? + side(*y, bottom, top)?))
    });
    corners.len() <= 5 && reached == Some(0b1111)
}

pub(super) fn uses_a_missing_font(page: &Page<'_>) -> Result<bool> {
    let mut is_missing = false;
    let walked = walk(page, &mut |mark| {
        is_missing = matches!(mark, Mark::Text { font, .. } if !is_embedded(page.pdf, font));
        within_scope(!is_missing)
    });
    if is_missing { Ok(true) } else { walked.map(|()| false) }
}

fn is_embedded(pdf: &Pdf, font: &Dictionary) -> bool {
    let descendant = pdf.get(font, b"DescendantFonts").and_then(|all| all.as_array().ok()?.first());
    let font = descendant.and_then(|first| pdf.resolve(first).ok()?.as_dict().ok()).unwrap_or(font);
    let has_file = |descriptor| {
        [&b"FontFile"[..], b"FontFile2", b"FontFile3"]
            .iter()
            .any(|key| pdf.get(descriptor, key).is_some())
    };
    pdf.name(font, b"Subtype") == b"Type3"
        || pdf.dictionary(font, b"FontDescriptor").is_some_and(has_file)
}

pub(super) fn contains(file: &[u8]) -> Result<bool> {
    let (pdf, needle) = (Pdf::open(file)?, squeezed(&sdk::input("needle")?));
    within_scope(!needle.is_empty())?;
    let (mut fonts, mut found, mut all_was_read) =
        (Fonts::of(&pdf), Vec::new(), !super::is_truncated(file)?);
    for (page, number) in pdf.pages()?.iter().zip(1..) {
        let mut text = String::new();
        let walked = walk(page, &mut |mark| {
            if let Mark::Text { font, codes, .. } = mark {
                all_was_read &= fonts.append(font, codes, &mut text);
            }
            Ok(())
        });
        all_was_read &= walked.is_ok();
        found.extend(squeezed(&text).contains(&needle).then_some(number));
    }
    within_scope(all_was_read || !found.is_empty()).map(|()| found_on("page", &found))
}

/// Without white space, since a PDF may place its words and hold no spaces, and without ligatures.
fn squeezed(text: &str) -> String {
    let mut squeezed = String::with_capacity(text.len());
    for c in text.chars().filter(|c| !c.is_whitespace()) {
        let ligature = (c as usize).checked_sub(0xFB00);
        match ligature.and_then(|index| ["ff", "fi", "fl", "ffi", "ffl", "st", "st"].get(index)) {
            Some(letters) => squeezed.push_str(letters),
            None => squeezed.push(c),
        }
    }
    squeezed
}
