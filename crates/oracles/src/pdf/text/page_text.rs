//! What was read on a page, and whether all of it was understood.

use super::glyph::{Meaning, Placed, Role};
use super::layout::WORD_GAP;
use super::needle::Needle;
use crate::answer::{NoAnswer, Result};

/// As much of a page's text as could be read.
#[derive(Default)]
pub(super) struct PageText {
    /// The glyphs that are not blank, in the order of drawing.
    pub(super) glyphs: Vec<Placed>,
    /// Texts that have no glyphs, such as the values of form fields.
    pub(super) values: Vec<String>,
    /// Why some of the page could not be read.
    pub(super) error: Option<NoAnswer>,
}

impl PageText {
    /// Keeps an error and carries on, since the rest of the page may still hold the needle.
    pub(super) fn note(&mut self, result: Result<()>) {
        self.error = self.error.or(result.err());
    }

    /// Replaces the glyphs from an index on by one glyph with the text that they stand for.
    pub(super) fn replace_glyphs(&mut self, first: usize, text: String) {
        let glyphs = &mut self.glyphs;
        let replaced = glyphs.split_off(first.min(glyphs.len()));
        // A mark sits above or below the line, so a glyph with a width says where the line is.
        let base = replaced.iter().find(|placed| placed.glyph.width != 0.0);
        let Some(base) = base.or(replaced.first()) else {
            // The text is drawn as an image or as outlines.
            self.values.push(text);
            return;
        };
        let mut whole = base.clone();
        for part in &replaced {
            if part.glyph.width != 0.0 && part.is_in_line_with(base) {
                whole.left = whole.left.min(part.left);
                whole.right = whole.right.max(part.right);
            }
        }
        whole.set_text(text);
        if whole.glyph.role != Role::Blank {
            glyphs.push(whole);
        }
    }

    /// Returns whether a font fails to say what one of its glyphs means.
    pub(super) fn has_unreadable_glyph(&self) -> bool {
        self.has_unknown_letter()
            || self.has(|meaning| matches!(meaning, Meaning::Inferred(_) | Meaning::Missing))
    }

    /// Returns whether the page may show the needle in glyphs that were not understood.
    pub(super) fn may_hide(&self, needle: &Needle) -> bool {
        let is_picture = |meaning: &Meaning| matches!(meaning, Meaning::Symbol | Meaning::Private);
        self.has_unknown_letter()
            || (needle.has_symbol() && self.has(is_picture))
            || (!needle.text().is_ascii()
                && self.has(|meaning| matches!(meaning, Meaning::Inferred(_))))
    }

    fn has_unknown_letter(&self) -> bool {
        self.has(|meaning| matches!(meaning, Meaning::Unknown | Meaning::Doubtful(_)))
            || self.glyphs.array_windows().any(is_private_letter)
    }

    fn has(&self, test: impl Fn(&Meaning) -> bool) -> bool {
        self.glyphs.iter().any(|placed| test(&placed.glyph.meaning))
    }
}

/// Returns whether one of two glyphs is a private character within a word. An icon stands apart.
fn is_private_letter([first, second]: &[Placed; 2]) -> bool {
    let is_private = |placed: &Placed| matches!(placed.glyph.meaning, Meaning::Private);
    let is_letter = |placed: &Placed| {
        is_private(placed) || placed.glyph.text().starts_with(char::is_alphanumeric)
    };
    (is_private(first) || is_private(second))
        && is_letter(first)
        && is_letter(second)
        && first.is_in_line_with(second)
        && first.gap_to(second).abs() < WORD_GAP
}
