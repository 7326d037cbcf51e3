//! Ways in which some producers turn text into other text, without a sign in any font.

use std::ops::RangeInclusive;

use super::annotations::text_string;
use super::glyph::is_right_to_left;
use super::needle::{Needle, OPTIONAL_HYPHEN};
use crate::normalise::normalise;
use crate::pdf::document::Pdf;

/// What Ghostscript makes of the ligatures from "ﬀ" to "ﬄ", in no fixed order.
const GARBLED_LIGATURES: RangeInclusive<char> = 'û'..='ÿ';

pub(super) struct Quirks {
    /// In its original encoding, TeX draws an underscore as a line and not as a glyph.
    draws_underscores: bool,
    /// See `font::ghostscript`, which notices most of this.
    garbles_characters: bool,
}

impl Quirks {
    pub(super) fn of(pdf: &Pdf) -> Self {
        Self {
            draws_underscores: ["TeX", "dvi"].iter().any(|name| is_made_by(pdf, name)),
            garbles_characters: is_made_by(pdf, "Ghostscript"),
        }
    }

    /// Returns whether a text has what the producer may have made of the needle.
    pub(super) fn may_hide(&self, needle: &Needle, text: &str) -> bool {
        let lacks_underscores = || {
            needle.text().contains('_')
                && Needle::new(&needle.text().replace('_', ""))
                    .map_or(true, |rest| rest.is_in(&text.replace('_', "")))
        };
        (self.draws_underscores && lacks_underscores())
            || (self.garbles_characters && has_garbled(text, needle.text()))
    }
}

pub(super) fn is_made_by(pdf: &Pdf, program: &str) -> bool {
    let Some(information) = pdf.dictionary(&pdf.document.trailer, b"Info") else { return false };
    let names = [&b"Producer"[..], b"Creator"].map(|key| pdf.get(information, key));
    names
        .into_iter()
        .flatten()
        .any(|name| text_string(name).is_ok_and(|name| name.contains(program)))
}

fn has_garbled(text: &str, needle: &str) -> bool {
    // Latin-1 stays as it is, since normalising would hide that "½" is a garbled letter.
    let pieces = text
        .chars()
        .filter(|c| !matches!(*c, ' ' | OPTIONAL_HYPHEN))
        .map(|c| if u8::try_from(c).is_ok() { c.to_string() } else { normalise(&c.to_string()) });
    let text: Vec<char> = pieces.collect::<String>().chars().collect();
    // Garbled letters have lost their direction, so only a run of them keeps a known order.
    let needle: Vec<char> = match needle.split(|c| !is_right_to_left(c)).max_by_key(|run| run.len())
    {
        Some(run) if !run.is_empty() => run.chars().rev().collect(),
        _ => needle.chars().collect(),
    };
    // A run that is there as it is was not garbled, and the rest of the needle did not match.
    let mut places = (0..text.len()).filter_map(|start| text.get(start..));
    places.any(|rest| starts_garbled(rest, &needle) && !rest.starts_with(&needle))
}

fn starts_garbled(mut text: &[char], mut needle: &[char]) -> bool {
    while let Some(found) = text.split_off_first() {
        let is_ligature = GARBLED_LIGATURES.contains(found);
        needle = match needle {
            ['f', 'f', third @ ('i' | 'l'), rest @ ..]
                if is_ligature && text.first() != Some(third) =>
            {
                rest
            }
            ['f', 'f' | 'i' | 'l', rest @ ..] if is_ligature => rest,
            [wanted, rest @ ..] if may_be(*wanted, *found) => rest,
            _ => break,
        };
    }
    needle.is_empty()
}

/// Returns whether a character is the wanted one, or that one's low byte plus some bits of its high
/// byte.
fn may_be(wanted: char, found: char) -> bool {
    let [.., high, low] = u32::from(wanted).to_be_bytes();
    // In a needle, these also stand for the curly quotes and the dashes.
    let is_typographic =
        matches!((wanted, found), ('\'', '8' | '9') | ('"', '<' | '=') | ('-', '3' | '4'));
    let is_merged = u8::try_from(found).is_ok_and(|byte| byte.wrapping_sub(low) & !high == 0);
    wanted == found || is_typographic || is_merged
}
