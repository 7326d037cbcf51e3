//! Finds the header below any title rows, and answers the questions about it.

use std::collections::HashSet;

use super::Table;
use super::cells::{is_invisible, is_label, is_value, is_year};
use super::reader::{Field, Row};
use super::sample::{SampleRow, most_rows, usual_width};
use super::separator::{declaration, has_deliberate_separator};
use crate::answer::{NoAnswer, Result};
use crate::decode::BYTE_ORDER_MARK;

/// The most rows with several cells that a preamble is taken to have.
const MAX_PREAMBLE_ROWS: usize = 100;

/// A table with one choice of header.
pub(super) struct Headed<'t, 'a> {
    pub(super) table: &'t Table<'a>,
    pub(super) has_title: bool,
    pub(super) header: &'t SampleRow<'a>,
    /// The sampled rows below the header.
    pub(super) data: &'t [SampleRow<'a>],
}

/// Returns the table with each row that could be its header.
pub(super) fn plausible_headers<'t, 'a>(table: &'t Table<'a>) -> Vec<Headed<'t, 'a>> {
    let rows = &table.sample[..];
    let below_declaration = match declaration(table.text) {
        Some(_) => rows.get(1..).unwrap_or_default(),
        None => rows,
    };
    let title_count = count_titles(below_declaration, table.separator);
    let below_titles = below_declaration.get(title_count..).unwrap_or_default();
    let mut starts = match find_preamble(below_titles) {
        Some(Preamble::Certain(below)) => vec![below],
        Some(Preamble::Possible(below)) => vec![below_titles, below],
        None => vec![below_titles],
    };
    // Right above a row of data, `id,,` may be a header that names only one column.
    let from_last_title = title_count.checked_sub(1).and_then(|last| below_declaration.get(last..));
    if let Some(start @ [title, next, ..]) = from_last_title
        && title.row.width() == next.row.width()
        && !has_only_names(&next.row)
    {
        starts.push(start);
    }
    let headed = |start: &'t [SampleRow<'a>]| {
        let (header, data) = start.split_first()?;
        Some(Headed { table, has_title: start.len() < rows.len(), header, data })
    };
    starts.into_iter().filter_map(headed).collect()
}

/// Counts the first rows that are one piece of text, if the table has more columns than that.
fn count_titles(rows: &[SampleRow], separator: Option<u8>) -> usize {
    let (Some(separator), Some(width)) = (separator, usual_width(rows)) else { return 0 };
    let has_deliberate_separators = most_rows(rows, |row| has_deliberate_separator(row, separator));
    let is_title = |row: &Row, below: &[SampleRow]| {
        // In two columns, a lone cell can be a header with one name missing.
        if row.cells().count() == 1 && (row.width() == 1 || width > 2) {
            return true;
        }
        let is_comment = row.cell(0).starts_with("# ");
        let is_sentence = !has_deliberate_separator(row, separator);
        if row.width() != width {
            return is_comment || (is_sentence && has_deliberate_separators);
        }
        is_sentence && (is_comment || has_deliberate_header(below, separator))
    };
    let mut rest = rows;
    while let [first, below @ ..] = rest {
        if !is_title(&first.row, below) {
            return rows.len() - rest.len();
        }
        rest = below;
    }
    0
}

/// Returns whether the first of the rows is clearly a header, and clearly not a sentence.
fn has_deliberate_header(rows: &[SampleRow], separator: u8) -> bool {
    rows.first().is_some_and(|first| has_deliberate_separator(&first.row, separator))
        && has_names_above_values(rows)
}

/// The rows from the header on, in a table that starts with lines such as `Account;1234`.
enum Preamble<'t, 'a> {
    Certain(&'t [SampleRow<'a>]),
    /// The first row may also be a header that does not fit its rows.
    Possible(&'t [SampleRow<'a>]),
}

/// Looks for a row that differs in shape from all above it, and fits most below it.
fn find_preamble<'t, 'a>(rows: &'t [SampleRow<'a>]) -> Option<Preamble<'t, 'a>> {
    let first = &rows.first()?.row;
    let starts_with_caption = first.cell(0).ends_with(':');
    let starts_with_names = has_only_names(first) && !starts_with_caption;
    let mut widest_above = first.used_width();
    let mut widths_above = HashSet::from([first.width()]);
    for position in 1..rows.len().min(MAX_PREAMBLE_ROWS) {
        let from_here = rows.get(position..)?;
        let (SampleRow { row, is_after_blank, .. }, below) = from_here.split_first()?;
        let used_width = row.used_width();
        let is_wider = used_width > widest_above;
        widest_above = widest_above.max(used_width);
        let has_new_width = widths_above.insert(row.width());
        let is_set_off = *is_after_blank && !most_are_after_blank(below);

        let stands_out = is_wider || has_new_width || (is_set_off && !starts_with_names);
        let is_filled = used_width > 1 && row.cells().count() + 1 >= used_width;
        let fits_rows_below =
            most_rows(below, |other| (used_width..=row.width() + 1).contains(&other.width()));
        if !stands_out || !is_filled || !fits_rows_below {
            continue;
        }
        let is_header_like = has_names_above_values(from_here);
        // A header can also be wider than its rows.
        if is_header_like && starts_with_names && !is_wider && !is_set_off {
            return Some(Preamble::Possible(from_here));
        }
        if is_header_like || (is_set_off && (is_wider || starts_with_caption)) {
            return Some(Preamble::Certain(from_here));
        }
        let is_under_padded_header = starts_with_names && !has_new_width && first.used_width() > 1;
        let could_be_names = has_only_names(row) || (has_new_width && !starts_with_names);
        if is_wider && could_be_names && !is_under_padded_header && position <= below.len() {
            return Some(Preamble::Possible(from_here));
        }
    }
    None
}

/// Some writers put an empty line after every row.
pub(super) fn most_are_after_blank(rows: &[SampleRow]) -> bool {
    2 * rows.iter().filter(|sampled| sampled.is_after_blank).count() > rows.len()
}

fn has_only_names(row: &Row) -> bool {
    row.cells().all(|cell| is_label(cell) || is_year(cell))
}

/// Returns whether the first row has only names, and one of them is unlike the values below it.
fn has_names_above_values(rows: &[SampleRow]) -> bool {
    let Some((SampleRow { row: first, .. }, below)) = rows.split_first() else { return false };
    let is_name_above_values =
        |column| is_label(first.cell(column)) && most_rows(below, |row| is_value(row.cell(column)));
    has_only_names(first) && (0..first.width()).any(is_name_above_values)
}

impl Headed<'_, '_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.header.row.fields.iter().map(|field| field.text)
    }

    /// Passes on what was found in the header, unless that row is flawed or looks like data.
    fn verdict(&self, is_at_fault: bool) -> Result<bool> {
        if self.header.row.may_hide_rows() {
            return Err(NoAnswer::PartlyUnread);
        }
        if is_at_fault && self.could_be_data() {
            return Err(NoAnswer::Ambiguous("whether the table has a header"));
        }
        Ok(is_at_fault)
    }

    /// Returns whether the header could be the first row of a table that has none.
    fn could_be_data(&self) -> bool {
        let row = &self.header.row;
        let is_name_above_values = |column| {
            is_label(row.cell(column)) && most_rows(self.data, |other| is_value(other.cell(column)))
        };
        // Above an index column stands no name, and the other columns may have numbers for names.
        let has_values = !row.cell(0).is_empty()
            && row.cells().any(|cell| is_value(cell) && !is_year(cell))
            && !(0..row.width()).any(is_name_above_values);
        has_values || is_value(row.cell(0))
    }
}

pub(super) fn has_title(headed: &Headed) -> Result<bool> {
    if !headed.has_title && headed.header.row.may_hide_rows() {
        return Err(NoAnswer::PartlyUnread);
    }
    Ok(headed.has_title)
}

pub(super) fn is_only_row(headed: &Headed) -> Result<bool> {
    let has_more = headed.table.any_row_from(headed.header.index + 1, |row| !row.is_blank())?;
    headed.verdict(!has_more)
}

pub(super) fn has_duplicate_names(headed: &Headed) -> Result<bool> {
    let mut seen = HashSet::new();
    headed.verdict(headed.names().any(|name| !is_nameless(name) && !seen.insert(name)))
}

pub(super) fn has_empty_name(headed: &Headed) -> Result<bool> {
    let is_too_short = most_rows(headed.data, |row| row.width() > headed.header.row.width());
    headed.verdict(is_too_short || headed.names().any(is_nameless))
}

pub(super) fn has_padded_name(headed: &Headed) -> Result<bool> {
    let is_padded = |name: &str| name.starts_with(is_invisible) || name.ends_with(is_invisible);
    headed.verdict(headed.names().any(|name| !is_nameless(name) && is_padded(name)))
}

pub(super) fn is_repeated(headed: &Headed) -> Result<bool> {
    let SampleRow { index, row: header, .. } = headed.header;
    let is_repeated = headed.table.any_row_from(index + 1, |row| {
        row.fields.iter().map(bare_name).eq(header.fields.iter().map(bare_name))
    })?;
    headed.verdict(is_repeated)
}

fn is_nameless(name: &str) -> bool {
    name.chars().all(is_invisible)
}

/// A second export brings its own byte order mark, which also hides the quotes after it.
fn bare_name<'a>(field: &Field<'a>) -> &'a str {
    field.text.trim_start_matches(BYTE_ORDER_MARK).trim_matches('"')
}
