//! Turns a page's glyphs into the texts that a reader may take from them.

use super::glyph::{Placed, Role};
use super::layout::{self, Line, WORD_GAP};
use super::needle::OPTIONAL_HYPHEN;
use super::{indic, marks, right_to_left};

pub(super) const HYPHENS: [char; 3] = ['-', '\u{2010}', '\u{2011}'];
pub(super) const SOFT_HYPHEN: char = '\u{00AD}';

/// Returns a text for each way to read the glyphs, or some of them.
pub(super) fn of_glyphs(glyphs: Vec<Placed>) -> Vec<String> {
    let has_moved_signs = glyphs.iter().any(|placed| indic::is_moved_sign(placed.glyph.text()));
    let has_right_to_left = glyphs.iter().any(|placed| placed.glyph.role == Role::RightToLeft);
    let mut readings = Vec::new();
    if has_right_to_left {
        readings.extend(typed_from_the_left(&glyphs));
    }
    let glyphs = marks::attach(glyphs);
    for lines in layout::orders(&glyphs) {
        let lines: Vec<_> = lines.iter().map(with_spaces).collect();
        if has_right_to_left {
            readings.extend(right_to_left::readings(&lines).into_iter().map(join));
        } else {
            readings.push(join(lines.iter().map(|line| line.concat()).collect()));
        }
    }
    readings.sort_unstable();
    readings.dedup();
    if has_moved_signs {
        let reordered: Vec<_> = readings.iter().map(|text| indic::in_spoken_order(text)).collect();
        // Some producers draw the signs as they were typed, so that order stays a reading.
        readings = readings.iter().map(|text| indic::with_words_apart(text)).collect();
        readings.extend(reordered);
    }
    readings
}

/// Returns the text as it is drawn, if its right-to-left words were drawn from left to right.
fn typed_from_the_left(glyphs: &[Placed]) -> Option<String> {
    let lines = glyphs.chunk_by(Placed::is_in_line_with);
    let text = join(lines.map(|line| with_spaces(&line.iter().collect()).concat()).collect());
    right_to_left::is_typed_order(&text).then_some(text)
}

/// Returns the text of each glyph, and a space for each gap.
fn with_spaces<'a>(line: &Line<'a>) -> Vec<&'a str> {
    let mut texts = Vec::with_capacity(line.len() * 2);
    let mut previous: Option<&Placed> = None;
    for placed in line {
        if previous.is_some_and(|previous| previous.gap_to(placed) > WORD_GAP) {
            texts.push(" ");
        }
        texts.push(placed.glyph.text());
        previous = Some(placed);
    }
    texts
}

/// Joins lines, and marks each hyphen that may be there only to break a word.
fn join(lines: Vec<String>) -> String {
    let mut text = String::new();
    for line in lines {
        // A hyphen beside a digit is a part of a date, a range or a code.
        if let Some(before) = text.strip_suffix(HYPHENS)
            && before.ends_with(is_in_word)
            && line.starts_with(|next| is_in_word(next) || next == '-')
        {
            text.pop();
            text.push(OPTIONAL_HYPHEN);
        }
        text.push(' ');
        text.push_str(line.trim_end());
    }
    // Fonts often give this meaning to their only hyphen.
    text.replace(SOFT_HYPHEN, OPTIONAL_HYPHEN.encode_utf8(&mut [0; 4]))
}

fn is_in_word(character: char) -> bool {
    character.is_alphabetic() || unicode_normalization::char::is_combining_mark(character)
}
