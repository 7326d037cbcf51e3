//! The ways in which Ghostscript 10.00 garbles a font's map to Unicode when it rewrites a PDF.

use std::ops::RangeInclusive;

use super::ToUnicode;
use crate::pdf::document::Pdf;
use crate::pdf::text::quirks::is_made_by;

/// Most TrueType fonts have the glyphs for ASCII in order, this far below their characters.
const USUAL_GLYPH_OFFSET: u32 = 29;
/// The first bytes of the scripts of India.
const INDIC_BLOCKS: RangeInclusive<u8> = 0x09..=0x0D;
/// The alphabets from Greek on, which need not be in the same font as Latin.
const FIRST_OTHER_LETTER: char = '\u{0370}';

/// Tells which entries of a map may be garbled. Where the original map has a range of codes,
/// Ghostscript merges the two bytes of each character, so that "а" (0430) becomes "4" (0034).
#[derive(Default)]
pub(super) struct Garbling {
    has_other_alphabet: bool,
    has_usual_order: bool,
    has_small_letters: bool,
}

impl Garbling {
    /// Takes a map and the codes in use. Returns `None` for a PDF that Ghostscript did not write.
    pub(super) fn of(pdf: &Pdf, map: &ToUnicode, codes: impl Iterator<Item = u32>) -> Option<Self> {
        if !is_made_by(pdf, "Ghostscript") {
            return None;
        }
        let mut font = Self::default();
        for (code, text) in codes.filter_map(|code| Some((code, map.text(code)?))) {
            font.has_other_alphabet |= text.contains(|c: char| c.is_alphabetic() && !is_latin(c));
            font.has_usual_order |=
                latin_1(&text).is_some_and(|byte| byte != b' ' && is_in_order(code, byte));
            font.has_small_letters |= latin_1(&text).is_some_and(|byte| byte.is_ascii_lowercase());
        }
        Some(font)
    }

    pub(super) fn may_affect(&self, map: &ToUnicode, code: u32) -> bool {
        let byte_of = |code| latin_1(&map.text(code)?);
        let Some(byte) = byte_of(code).filter(|byte| !is_in_order(code, *byte)) else {
            return false;
        };
        let is_in_range = byte_of(code.wrapping_add(1)) == Some(byte.wrapping_add(1))
            || byte_of(code.wrapping_sub(1)) == Some(byte.wrapping_sub(1));
        if code <= u8::MAX.into() {
            let is_out_of_place = byte.is_ascii() && self.has_usual_order;
            return is_in_range && (self.has_other_alphabet || is_out_of_place);
        }
        // A font in the usual order has no ASCII this far in, and garbled Cyrillic has no small letters.
        let is_odd = if byte.is_ascii() {
            self.has_usual_order || !self.has_small_letters
        } else {
            is_in_range
        };
        byte != b' ' && (is_odd || self.has_other_alphabet)
    }
}

fn is_latin(letter: char) -> bool {
    letter < FIRST_OTHER_LETTER || matches!(letter, 'ﬀ'..='ﬆ')
}

fn is_in_order(code: u32, byte: u8) -> bool {
    u32::from(byte).checked_sub(code) == Some(USUAL_GLYPH_OFFSET)
}

fn latin_1(text: &str) -> Option<u8> {
    u8::try_from(text.parse::<char>().ok()?).ok()
}

/// Repairs the text of a ligature, or returns `None` if it is garbled beyond repair.
pub(super) fn repaired(text: String) -> Option<String> {
    let units: Vec<_> = text.encode_utf16().map(u16::to_be_bytes).collect();
    match units[..] {
        // Latin letters have their bytes swapped, and a third letter is added to the second.
        [[b'f', 0], [sum, 0]] if sum == b'f' + b'i' => Some("ffi".to_owned()),
        [[b'f', 0], [sum, 0]] if sum == b'f' + b'l' => Some("ffl".to_owned()),
        [[first, 0], _, ..]
            if first.is_ascii_alphabetic() && units.iter().all(|[_, low]| *low == 0) =>
        {
            units.iter().map(|[high, _]| high.is_ascii().then_some(char::from(*high))).collect()
        }
        // In other alphabets, the second letter starts with the first one's last byte. The
        // scripts of India often join three letters, which look the same as two.
        [[block @ 0x03..=0x0E, first], [repeated, second]]
            if repeated == first && repeated != block =>
        {
            let units = [[block, first], [block, second]].map(u16::from_be_bytes);
            (!INDIC_BLOCKS.contains(&block)).then(|| String::from_utf16_lossy(&units))
        }
        _ => Some(text),
    }
}
