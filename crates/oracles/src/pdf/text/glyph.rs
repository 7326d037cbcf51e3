//! A glyph's meaning, and its place on a page.

use std::rc::Rc;

use unicode_bidi::{BidiClass, bidi_class};
use unicode_normalization::UnicodeNormalization;

/// How far two glyphs' baselines may differ within a line, as a share of the font size. It leaves
/// room for superscripts.
pub(super) const BASELINE_TOLERANCE: f32 = 0.5;

/// What a font says about one of its glyphs.
#[derive(Clone)]
pub(super) enum Meaning {
    Text(String),
    /// A picture in a font of symbols, which is no part of any word.
    Symbol,
    /// A character for private use, which may be an icon or stand for letters.
    Private,
    /// Text that only the widths of a font's glyphs vouch for, which settles only what is ASCII.
    Inferred(String),
    /// The box for a character that the font does not have. The page shows no text there.
    Missing,
    /// The likely text, which the font does not vouch for.
    Doubtful(String),
    Unknown,
}

/// How a glyph takes part in a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Blank,
    Plain,
    RightToLeft,
    /// It belongs to a neighbouring letter, as a vowel point does.
    Mark,
    /// It is a character of its own, unless it is drawn over a letter. Then it is this mark.
    Accent(char),
}

pub(super) struct Glyph {
    pub(super) meaning: Meaning,
    pub(super) role: Role,
    /// The advance along the line, as a share of the font size.
    pub(super) width: f32,
}

impl Glyph {
    pub(super) fn new(meaning: Meaning, width: f32) -> Self {
        let mut glyph = Self { meaning, role: Role::Plain, width };
        glyph.role = role_of(glyph.text());
        glyph
    }

    pub(super) fn text(&self) -> &str {
        match &self.meaning {
            Meaning::Text(text) | Meaning::Inferred(text) | Meaning::Doubtful(text) => text,
            Meaning::Symbol | Meaning::Private | Meaning::Missing | Meaning::Unknown => "\u{FFFD}",
        }
    }
}

fn role_of(text: &str) -> Role {
    let Some(first) = text.trim().chars().next() else { return Role::Blank };
    if let Some(mark) = combining_accent(first)
        && text.len() == first.len_utf8()
    {
        Role::Accent(mark)
    } else if text.is_ascii() {
        Role::Plain
    } else if text.nfkd().all(|part| is_mark(part) || part == ' ' || part == '\u{0640}')
        && text.nfkd().any(is_mark)
    {
        // The presentation form of an Arabic vowel has a space or a stroke to sit on.
        Role::Mark
    } else if text.chars().any(is_right_to_left) {
        Role::RightToLeft
    } else {
        Role::Plain
    }
}

fn is_mark(character: char) -> bool {
    bidi_class(character) == BidiClass::NSM
}

pub(super) fn is_right_to_left(character: char) -> bool {
    !character.is_ascii() && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// Returns the combining form of an accent that TeX draws as a glyph of its own.
fn combining_accent(accent: char) -> Option<char> {
    Some(match accent {
        '`' | 'ˋ' => '\u{0300}',
        '´' | 'ˊ' | '΄' => '\u{0301}',
        'ˆ' | '^' => '\u{0302}',
        '˜' | '~' => '\u{0303}',
        '¯' | 'ˉ' => '\u{0304}',
        '˘' => '\u{0306}',
        '˙' => '\u{0307}',
        '¨' => '\u{0308}',
        '˚' => '\u{030A}',
        '˝' => '\u{030B}',
        'ˇ' => '\u{030C}',
        '¸' => '\u{0327}',
        '˛' => '\u{0328}',
        // The strokes of "ł" and "≠".
        '\u{0337}' | '\u{0338}' => accent,
        _ => return None,
    })
}

/// A glyph on a page. Its coordinates are turned so that its line runs from left to right.
#[derive(Clone)]
pub(super) struct Placed {
    pub(super) glyph: Rc<Glyph>,
    /// The direction of the line, in whole degrees.
    pub(super) angle: i16,
    pub(super) left: f32,
    pub(super) right: f32,
    pub(super) baseline: f32,
    pub(super) size: f32,
}

impl Placed {
    pub(super) fn is_in_line_with(&self, other: &Self) -> bool {
        let tolerance = BASELINE_TOLERANCE * self.size.max(other.size);
        self.angle == other.angle && (self.baseline - other.baseline).abs() <= tolerance
    }

    /// Returns the room between this glyph and one to its right, as a share of the font size.
    pub(super) fn gap_to(&self, next: &Self) -> f32 {
        (next.left - self.right) / self.size
    }

    pub(super) fn set_text(&mut self, text: String) {
        self.glyph = Rc::new(Glyph::new(Meaning::Text(text), self.glyph.width));
    }
}
