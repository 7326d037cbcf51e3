//! Recognises a font's encoding by the widths of its glyphs.
//!
//! Only if the codes are read in the right encoding is "i" narrow and "m" wide. Greek, Cyrillic and
//! mathematical fonts fit none of the encodings here, nor does a font that is numbered afresh.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::UNITS_PER_EM;

/// A line of characters, and then for each of some fonts its name and its widths for those
/// characters, in thousandths of an em. The widths are from TeX Live's TFM files for the EC fonts,
/// Helvetica and Times. A letter with an accent is left out if it is as wide as the plain letter.
const WIDTHS: &str = include_str!("widths.txt");

/// The characters of TeX's encoding T1. A space stands for one that is not in [`WIDTHS`].
const T1: &str = "`´ˆ˜¨˝˚ˇ˘¯˙¸˛‚‹›“”„«»–—  ıȷﬀﬁﬂﬃﬄ␣!\"#$%&’()*+,-./0123456789:;<=>?\
     @ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_‘abcdefghijklmnopqrstuvwxyz{|}~-\
     ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£\
     ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖŒØÙÚÛÜÝÞẞàáâãäåæçèéêëìíîïðñòóôõöœøùúûüýþß";
/// The original encoding of TeX, which its typewriter fonts do not have.
const OT1: &str = "           ﬀﬁﬂﬃﬄıȷ`´ˇ˘¯˚¸ßæœøÆŒØ\u{337}!”#$%&’()*+,-./0123456789:;¡=¿?\
     @ABCDEFGHIJKLMNOPQRSTUVWXYZ[“]ˆ˙‘abcdefghijklmnopqrstuvwxyz–—˝˜¨";

/// How far a width in one of TeX's fonts may be from the expected one, in ems.
const TEX_TOLERANCE: f32 = 0.014;
/// How far the widths of any other typeface may be from the expected ones on average, in ems.
const AVERAGE_TOLERANCE: f32 = 0.05;
/// How much narrower or wider than a listed font another one may be.
const STRETCH: Range<f32> = 0.8..1.3;
/// A typewriter font has only one width to be known by, which is nearly the same at each size.
const TYPEWRITER_STRETCH: Range<f32> = 0.97..1.03;
/// The widths of fewer letters than this may fit ASCII by chance.
const MIN_ASCII_LETTERS: usize = 4;

/// A code, and its glyph's width in ems.
pub(super) type Width = (u8, f32);

/// Returns the encodings in which the widths are those of a font of TeX.
pub(super) fn tex_encodings(glyphs: &[Width]) -> Vec<&'static str> {
    let fits = |encoding: &&str| {
        listed_fonts(encoding, glyphs).iter().any(|font| {
            (*encoding == T1 || !font.is_typewriter)
                && font.errors(glyphs).is_some_and(|all| all.iter().all(|one| *one < TEX_TOLERANCE))
        })
    };
    [T1, OT1].into_iter().filter(fits).collect()
}

/// Returns whether the widths are about those of the characters that ASCII has at the codes.
pub(super) fn fit_ascii(glyphs: &[Width]) -> bool {
    let ascii: Vec<_> =
        glyphs.iter().copied().filter(|(code, _)| code.is_ascii_graphic()).collect();
    // A font that is numbered afresh starts with the codes of control characters.
    !glyphs.iter().any(|(code, _)| code.is_ascii_control())
        && ascii.iter().filter(|(code, _)| code.is_ascii_alphabetic()).count() >= MIN_ASCII_LETTERS
        && listed_fonts(T1, &ascii).iter().any(|font| {
            !font.is_typewriter
                && font.errors(&ascii).is_some_and(|errors| mean(&errors) < AVERAGE_TOLERANCE)
        })
}

struct ListedFont {
    /// The width in ems for each of the glyphs that it is compared with.
    widths: Vec<f32>,
    is_typewriter: bool,
}

/// Returns no font if an encoding has no listed character for one of the glyphs.
fn listed_fonts(encoding: &str, glyphs: &[Width]) -> Vec<ListedFont> {
    let mut lines = WIDTHS.lines().map(|line| line.split(' ').skip(1));
    let characters = lines.next().and_then(|mut words| words.next()).unwrap_or_default();
    let column = |character| characters.chars().position(|listed| listed == character);
    let columns = glyphs.iter().map(|(code, _)| {
        let character = encoding.chars().nth(usize::from(*code))?;
        let character = if encoding == OT1 { as_wide_as(character) } else { character };
        column(character).or_else(|| column(character.nfd().next()?))
    });
    let Some(columns) = columns.collect::<Option<Vec<_>>>() else { return Vec::new() };
    let fonts = lines.map(|words| {
        let all: Vec<f32> = words.filter_map(|width| width.parse().ok()).collect();
        let widths = columns.iter().filter_map(|column| Some(all.get(*column)? / UNITS_PER_EM));
        let is_typewriter = all.array_windows().all(|[first, second]| first == second);
        ListedFont { widths: widths.collect(), is_typewriter }
    });
    fonts.collect()
}

/// Returns a listed character with the width that a character has in OT1, where T1 differs.
fn as_wide_as(character: char) -> char {
    match character {
        // The stroke of "ł" is a glyph of its own.
        '\u{337}' => 'l',
        '¸' => 'c',
        '“' | '”' => '0',
        other => other,
    }
}

impl ListedFont {
    /// Returns how far each width is from this font's, unless the fonts differ too much overall.
    /// Another size of a font stretches its glyphs and adds room beside them, so the widths are
    /// compared with the straight line that fits them best.
    fn errors(&self, glyphs: &[Width]) -> Option<Vec<f32>> {
        let actual: Vec<_> = glyphs.iter().map(|(_, width)| *width).collect();
        let (listed_mean, actual_mean) = (mean(&self.widths), mean(&actual));
        let stretch = if self.is_typewriter { TYPEWRITER_STRETCH } else { STRETCH };
        if !stretch.contains(&(actual_mean / listed_mean)) {
            return None;
        }
        let points =
            self.widths.iter().zip(&actual).map(|(x, y)| (x - listed_mean, y - actual_mean));
        let spread: f32 = points.clone().map(|(x, _)| x * x).sum();
        let slope = points.clone().map(|(x, y)| x * y).sum::<f32>() / spread.max(f32::EPSILON);
        let slope = slope.clamp(STRETCH.start, STRETCH.end);
        Some(points.map(|(x, y)| (y - slope * x).abs()).collect())
    }
}

fn mean(numbers: &[f32]) -> f32 {
    numbers.iter().sum::<f32>() / numbers.len() as f32
}
