//! Tells a footer from a last row of data.

use super::cells::{is_digits, is_label, is_value};
use super::header::{Headed, most_are_after_blank};
use super::reader::Row;
use super::sample::{SampleRow, most_rows};
use super::total::is_total;
use crate::answer::{NoAnswer, Result};

const MAX_WORDS_IN_NAME: usize = 3;

pub(super) const UNCLEAR: NoAnswer =
    NoAnswer::Ambiguous("whether the last row is data or a footer");

pub(super) fn has_footer(headed: &Headed) -> Result<bool> {
    let mut last = None;
    let mut is_after_blank = false;
    // Whether a blank row stands between the last row and the last that is as full as the header.
    let mut is_set_off = false;
    let header_width = headed.header.row.used_width();
    for (index, row) in headed.table.rows().enumerate().skip(headed.header.index + 1) {
        let row = row?;
        if row.may_hide_rows() {
            return Err(NoAnswer::PartlyUnread);
        }
        if row.is_blank() {
            is_after_blank = true;
            continue;
        }
        is_set_off = (is_set_off || is_after_blank) && row.used_width() < header_width;
        is_after_blank = false;
        last = Some((index, row));
    }
    let Some((last_index, last)) = last else { return Ok(false) };
    let above_count = headed.data.partition_point(|sampled| sampled.index < last_index);
    let above = headed.data.get(..above_count).unwrap_or_default();
    if above.is_empty() {
        return Ok(false);
    }
    if is_total(headed, above, last_index, &last)? {
        return Ok(true);
    }
    let is_under_values = is_under_values(above, header_width);
    if header_width < 2 {
        return if is_under_values && is_label(last.cell(0)) { Err(UNCLEAR) } else { Ok(false) };
    }

    let first_cell = last.cell(0);
    let cell_count = last.cells().count();
    let is_short =
        last.width() < header_width && most_rows(above, |row| row.width() > last.width());
    let is_sparse = is_short
        || cell_count == 1
        || (cell_count < header_width && most_rows(above, |row| row.cells().count() > cell_count));
    if is_value(first_cell) {
        Ok(false)
    } else if is_sparse && is_set_off && !most_are_after_blank(above) {
        Ok(true)
    } else if is_under_values && is_label(first_cell) {
        is_footer_under_values(&last, is_sparse)
    } else if !is_sparse {
        Ok(false)
    } else if first_cell.is_empty() {
        // These numbers are no sums of their columns, but may be averages or a balance.
        let is_always_filled = above.iter().all(|other| !other.row.cell(0).is_empty());
        if is_always_filled && last.cells().all(is_value) { Err(UNCLEAR) } else { Ok(false) }
    } else if cell_count == 1 {
        is_lone_cell_a_note(first_cell, above, is_short)
    } else {
        Ok(is_short
            && (is_unlike_column(first_cell, above) || is_new_record_type(first_cell, above)))
    }
}

/// Banks start every row of data with one code, such as `D`, and the trailer with another.
fn is_new_record_type(cell: &str, above: &[SampleRow]) -> bool {
    let [first, others @ ..] = above else { return false };
    let code = first.row.cell(0);
    !others.is_empty() && cell != code && others.iter().all(|other| other.row.cell(0) == code)
}

/// Returns whether the first column holds values, apart from rows that may be footers themselves.
pub(super) fn is_under_values(above: &[SampleRow], header_width: usize) -> bool {
    let is_full_with_label = |row: &Row| is_label(row.cell(0)) && row.used_width() >= header_width;
    above.first().is_some_and(|first| is_value(first.row.cell(0)))
        && !above.iter().any(|other| is_full_with_label(&other.row))
}

/// Judges a last row that has words where the rows above have a value.
fn is_footer_under_values(last: &Row, is_sparse: bool) -> Result<bool> {
    let is_code = !last.cell(0).contains(' ') && has_digit(last.cell(0));
    let has_more_words = last.cells().skip(1).any(is_label);
    if is_code || (!is_sparse && has_more_words) {
        return Ok(false);
    }
    // A key can be a word among numbers, as in `GIFT,Gift card,`.
    let may_be_key = has_more_words && !last.cell(0).contains([' ', ':']);
    if is_sparse && !may_be_key { Ok(true) } else { Err(UNCLEAR) }
}

/// Judges a last row with one cell, which may also be data that is missing or was cut off.
fn is_lone_cell_a_note(cell: &str, above: &[SampleRow], is_short: bool) -> Result<bool> {
    let word_count = |text: &str| text.split_whitespace().count();
    let fuller = above.iter().filter(|other| other.row.cells().count() > 1);
    let most_words = fuller.map(|other| word_count(other.row.cell(0))).max();
    let is_wordy = most_words.is_some_and(|most| word_count(cell) > most + 1)
        && (is_short || word_count(cell) > MAX_WORDS_IN_NAME);
    if is_unlike_column(cell, above) || is_wordy {
        return Ok(true);
    }
    // Two words are more often a name than a note.
    let may_be_note = word_count(cell) > 2 || (word_count(cell) == 2 && has_digit(cell));
    if is_short || may_be_note { Err(UNCLEAR) } else { Ok(false) }
}

/// Returns whether the cell has a mark of a note that the first column's data lacks.
fn is_unlike_column(cell: &str, above: &[SampleRow]) -> bool {
    let marks: [fn(&str) -> bool; 3] = [
        |text| text.contains(": ") || text.ends_with(':'),
        |text| text.starts_with(['#', '*', '-', '=', '%', '(', '[', '<', '©']),
        |text| text.contains(' ') && has_digit(text) && !is_numbered_name(text),
    ];
    let Some(data_width) = above.first().map(|first| first.row.used_width()) else { return false };
    let data = above.iter().filter(|other| other.row.used_width() >= data_width);
    marks
        .iter()
        .any(|has_mark| has_mark(cell) && !data.clone().any(|other| has_mark(other.row.cell(0))))
}

/// Returns whether the text is one word and a number, such as `Studio 54`.
fn is_numbered_name(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(word, number)| !has_digit(word) && is_digits(number))
}

fn has_digit(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_digit())
}
