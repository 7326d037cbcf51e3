//! Recovers the order in which lines with Hebrew or Arabic were typed.
//!
//! Unicode's bidirectional algorithm has no exact inverse: "אב Linux 6" and "אב 6 Linux" look the
//! same. So each line is read in all the ways that could have given its look.

use unicode_bidi::{BidiInfo, Level, ParagraphBidiInfo};

use super::glyph::is_right_to_left;
use super::readings::{HYPHENS, SOFT_HYPHEN};

/// The letters that only end a word.
const FINAL_LETTERS: [char; 7] = ['ך', 'ם', 'ן', 'ף', 'ץ', 'ة', 'ى'];

/// The side whose letters decide how a number is laid out.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Left,
    Right,
    /// The right, where the line continues a right-to-left line above it.
    LineAbove,
}

/// Takes the texts of each line's glyphs from left to right. Returns the lines for each reading.
pub(super) fn readings(lines: &[Vec<&str>]) -> Vec<Vec<String>> {
    let mut readings = in_every_way(lines);
    let moved: Vec<_> = lines.iter().map(|line| with_hyphen_moved(line.clone())).collect();
    if moved != lines {
        readings.extend(in_every_way(&moved));
    }
    readings
}

/// Moves a hyphen that may break a Latin word to where it is read last. Producers put that hyphen
/// either on the word's right, or at the left end of the line.
fn with_hyphen_moved(mut line: Vec<&str>) -> Vec<&str> {
    let is_hyphen = |text: &&str| text.starts_with(HYPHENS) || text.starts_with(SOFT_HYPHEN);
    let is_letter = |text: &&str| text.starts_with(char::is_alphabetic);
    match line.iter().position(|text| text.contains(is_right_to_left)) {
        Some(first_right_to_left) => {
            let (latin, _) = line.split_at_mut(first_right_to_left);
            if let Some(last_letter) = latin.iter().rposition(is_letter)
                && let Some(up_to_hyphen) = latin.get_mut(..=last_letter + 1)
                && up_to_hyphen.last().is_some_and(is_hyphen)
            {
                up_to_hyphen.rotate_right(1);
            }
        }
        None if line.first().is_some_and(is_hyphen) && line.get(1).is_some_and(is_letter) => {
            line.rotate_left(1);
        }
        None => {}
    }
    line
}

fn in_every_way(lines: &[Vec<&str>]) -> Vec<Vec<String>> {
    let ways = [
        (Level::rtl(), Lead::Right),
        (Level::rtl(), Lead::LineAbove),
        (Level::rtl(), Lead::Left),
        (Level::ltr(), Lead::Right),
        (Level::ltr(), Lead::LineAbove),
        (Level::ltr(), Lead::Left),
    ];
    let mut readings = vec![Vec::new(); ways.len()];
    for line in lines {
        let characters: Vec<_> = line.iter().map(|text| representative(text)).collect();
        let has_left_to_right =
            characters.iter().any(|c| c.is_alphabetic() && !is_right_to_left(*c));
        let has_number = characters.iter().any(|character| character.is_numeric());
        let Some(letter) = characters.iter().copied().rfind(|c| is_right_to_left(*c)) else {
            for reading in &mut readings {
                reading.push(line.concat());
            }
            continue;
        };
        for ((paragraph, lead), reading) in ways.into_iter().zip(&mut readings) {
            let paragraph = if has_left_to_right { paragraph } else { Level::rtl() };
            reading.push(if has_left_to_right || has_number {
                let levels = levels(&characters, letter, paragraph, lead);
                let order = BidiInfo::reorder_visual(&levels);
                order.into_iter().filter_map(|index| line.get(index).copied()).collect()
            } else {
                line.iter().rev().copied().collect()
            });
        }
    }
    readings.dedup();
    readings
}

/// Returns the character that gives a glyph's text its direction.
fn representative(text: &str) -> char {
    let letter = text.chars().find(|character| is_right_to_left(*character));
    letter.or(text.chars().next()).unwrap_or(' ')
}

/// Returns the embedding level of each character. `letter` is a right-to-left letter of the line.
fn levels(characters: &[char], letter: char, paragraph: Level, lead: Lead) -> Vec<Level> {
    let mut text = String::new();
    if lead == Lead::LineAbove {
        text.push(letter);
    }
    if lead == Lead::Left {
        text.extend(characters);
    } else if lead == Lead::LineAbove {
        text.extend(characters.iter().rev());
    } else {
        // After an Arabic letter, Unicode lays out "10%" and "2024-01-15" from right to left. Not
        // every producer does, so this way treats the letters as Hebrew.
        text.extend(characters.iter().rev().map(|c| if is_right_to_left(*c) { 'א' } else { *c }));
    }
    let by_byte = ParagraphBidiInfo::new(&text, Some(paragraph)).levels;
    let mut levels: Vec<_> =
        text.char_indices().filter_map(|(offset, _)| by_byte.get(offset).copied()).collect();
    if lead != Lead::Left {
        levels.reverse();
    }
    levels.truncate(characters.len());
    levels
}

/// Returns whether the words end on their right. A producer that knows nothing of direction draws
/// letters from left to right as they were typed.
pub(super) fn is_typed_order(as_drawn: &str) -> bool {
    let words = as_drawn.split(|character: char| !character.is_alphabetic());
    let ending_right = words.clone().filter(|word| word.ends_with(FINAL_LETTERS)).count();
    ending_right > words.filter(|word| word.starts_with(FINAL_LETTERS)).count()
}
