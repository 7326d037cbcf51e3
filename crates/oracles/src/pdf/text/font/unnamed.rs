//! Fonts that neither map nor name their glyphs, and whose codes can still be understood.

use super::DoubtfulGlyphs;
use super::widths::{self, Width};
use crate::pdf::text::glyph::Meaning;

/// The widths of fewer glyphs than this may fit an encoding of TeX by chance.
const MIN_TEX_GLYPHS: usize = 4;

pub(super) enum UnnamedFont {
    /// The bitmaps of TeX's bullets, currencies and other signs.
    TexSymbols,
    /// The bitmaps of TeX's letters, in one of these encodings.
    TexLetters(Vec<&'static str>),
    /// A TrueType font from which Ghostscript has removed the name of its encoding.
    Ascii,
    Unrecognised,
}

impl UnnamedFont {
    pub(super) fn of_tex_bitmaps(glyphs: &[Width], doubtful_glyphs: DoubtfulGlyphs) -> Self {
        // A font with text would use the codes of letters or digits too.
        if glyphs.iter().all(|(code, _)| matches!(code, b'$' | b'*' | 128..=191)) {
            return Self::TexSymbols;
        }
        if glyphs.len() < MIN_TEX_GLYPHS && doubtful_glyphs == DoubtfulGlyphs::Skip {
            return Self::Unrecognised;
        }
        Self::TexLetters(widths::tex_encodings(glyphs))
    }

    pub(super) fn of_true_type(glyphs: &[Width]) -> Self {
        if widths::fit_ascii(glyphs) { Self::Ascii } else { Self::Unrecognised }
    }

    pub(super) fn meaning(&self, code: u8) -> Option<Meaning> {
        let text = match self {
            Self::TexSymbols => return Some(Meaning::Symbol),
            Self::TexLetters(encodings) => {
                let mut characters = encodings.iter().map(|all| all.chars().nth(code.into()));
                let first = characters.next()?;
                characters.all(|other| other == first).then_some(first?)?.to_string()
            }
            Self::Ascii if is_like_ascii_on_a_mac(code) => return None,
            Self::Ascii => {
                encoding_rs::WINDOWS_1252.decode_without_bom_handling(&[code]).0.into_owned()
            }
            Self::Unrecognised => return None,
        };
        Some(Meaning::Inferred(text))
    }
}

/// Returns whether Mac OS Roman has a space, a dash, a quote or a ligature at a code. Windows has a
/// letter there, so it would matter to an ASCII needle which of the two encodings a font had.
fn is_like_ascii_on_a_mac(code: u8) -> bool {
    matches!(code, 0xC9 | 0xCA | 0xD0..=0xD5 | 0xDE | 0xDF)
}
