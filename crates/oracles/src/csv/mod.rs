//! Questions about tables in CSV and similar formats.
//!
//! A file states neither its separator nor where its header is. So a question is put to every
//! plausible reading, and has an answer only if they all agree.

mod cells;
mod decimal;
mod footer;
mod header;
mod reader;
mod sample;
mod separator;
mod total;

use self::header::Headed;
use self::reader::{Field, Quoting, Row, Rows};
use self::sample::SampleRow;
use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::{decode, json};

/// How XML and HTML start, in lower case. A failed download is often such a page.
const MARKUP_STARTS: [&str; 3] = ["<?xml", "<!doctype", "<html"];

pub(crate) const CSV: Family = Family {
    manifests: include_str!("../../manifests/csv.toml"),
    questions: &[
        ("csv.consistent-columns", |file| ask(file, has_consistent_columns)),
        ("csv.parses-strictly", parses_strictly),
        ("csv.separator-is-comma", |file| separator_is(file, b',')),
        ("csv.separator-is-semicolon", |file| separator_is(file, b';')),
        ("csv.separator-is-tab", |file| separator_is(file, b'\t')),
        ("csv.separator-is-pipe", |file| separator_is(file, b'|')),
        ("csv.has-one-column", |file| ask(file, |table| Ok(table.separator.is_none()))),
        ("csv.has-shortened-number", |file| ask(file, has_shortened_number)),
        ("csv.has-quoting-error", |file| ask(file, has_quoting_error)),
        ("csv.has-multiline-field", |file| ask(file, has_multiline_field)),
        ("csv.has-blank-row", |file| ask(file, |table| table.any_row_from(0, Row::is_blank))),
        ("csv.has-duplicate-headers", |file| ask_headed(file, header::has_duplicate_names)),
        ("csv.has-empty-header", |file| ask_headed(file, header::has_empty_name)),
        ("csv.has-padded-header", |file| ask_headed(file, header::has_padded_name)),
        ("csv.has-repeated-header", |file| ask_headed(file, header::is_repeated)),
        ("csv.has-only-header", |file| ask_headed(file, header::is_only_row)),
        ("csv.has-title-rows", |file| ask_headed(file, header::has_title)),
        ("csv.has-footer-rows", |file| ask_headed(file, footer::has_footer)),
        ("csv.has-decimal-comma", |file| ask_headed(file, decimal::has_decimal_comma)),
    ],
};

/// A text, read with one separator.
struct Table<'a> {
    text: &'a str,
    /// This is `None` for a table of one column.
    separator: Option<u8>,
    sample: Vec<SampleRow<'a>>,
}

impl<'a> Table<'a> {
    fn rows(&self) -> Rows<'a> {
        Rows::new(self.text, self.separator)
    }

    /// Returns whether any row from this index on passes the test.
    fn any_row_from(&self, index: usize, test: impl Fn(&Row<'a>) -> bool) -> Result<bool> {
        let mut may_hide_rows = false;
        for (position, row) in self.rows().enumerate() {
            let row = row?;
            if position >= index && test(&row) {
                return Ok(true);
            }
            may_hide_rows |= row.may_hide_rows();
        }
        if may_hide_rows { Err(NoAnswer::PartlyUnread) } else { Ok(false) }
    }
}

/// Puts a question to the table with each plausible separator.
fn ask(file: &[u8], question: impl Fn(&Table) -> Result<bool>) -> Result<bool> {
    let text = decode::plain_text(file)?;
    if text.trim_start().is_empty() {
        return Err(NoAnswer::Empty);
    }
    if is_markup(&text) || json::is_structured_json(&text) {
        return Err(NoAnswer::OtherFormat);
    }
    let answers = separator::plausible_separators(&text)?.into_iter().map(|separator| {
        question(&Table { text: &text, separator, sample: sample::sample(&text, separator)? })
    });
    agreed(answers, "which separator the table uses")
}

/// Puts a question to the table with each plausible separator and header.
fn ask_headed(file: &[u8], question: fn(&Headed) -> Result<bool>) -> Result<bool> {
    ask(file, |table| {
        agreed(header::plausible_headers(table).iter().map(question), "which row is the header")
    })
}

/// Returns the answer that all readings give. `doubt` says what they differ in.
fn agreed(mut answers: impl Iterator<Item = Result<bool>>, doubt: &'static str) -> Result<bool> {
    let first = answers.next().ok_or(NoAnswer::OtherFormat)??;
    for answer in answers {
        if answer? != first {
            return Err(NoAnswer::Ambiguous(doubt));
        }
    }
    Ok(first)
}

fn is_markup(text: &str) -> bool {
    let text = text.trim_start();
    let starts_with =
        |start: &&str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    MARKUP_STARTS.iter().any(starts_with)
}

fn separator_is(file: &[u8], separator: u8) -> Result<bool> {
    ask(file, |table| Ok(table.separator == Some(separator)))
}

/// A title is a row like any other here, as it is for the program that imports the table.
fn has_consistent_columns(table: &Table) -> Result<bool> {
    let is_unclosed = |field: &Field| field.quoting == Quoting::NeverClosed;
    if !has_equal_rows(table.rows(), |row| row.fields.iter().any(is_unclosed))? {
        return Ok(false);
    }
    if table.any_row_from(0, Row::may_hide_rows)? { Err(NoAnswer::PartlyUnread) } else { Ok(true) }
}

fn parses_strictly(file: &[u8]) -> Result<bool> {
    let Ok(text) = str::from_utf8(file) else { return Ok(false) };
    has_equal_rows(Rows::strict(text), Row::is_flawed)
}

/// Returns whether there are rows, all of one width and none broken. Empty lines are skipped.
fn has_equal_rows<'a>(rows: Rows<'a>, is_broken: impl Fn(&Row<'a>) -> bool) -> Result<bool> {
    let mut first_width = None;
    for row in rows {
        let row = row?;
        if row.is_empty_line() {
            continue;
        }
        if is_broken(&row) || *first_width.get_or_insert(row.width()) != row.width() {
            return Ok(false);
        }
    }
    Ok(first_width.is_some())
}

fn has_quoting_error(table: &Table) -> Result<bool> {
    let mut widths = table.sample.iter().map(|sampled| unescaped_width(&sampled.row));
    let first_width = widths.find(|width| *width > 1);
    table.any_row_from(0, |row| {
        // A path can end in a backslash too, but then the row has no field too many.
        let escapes_separator =
            first_width.is_some_and(|width| row.width() > width && unescaped_width(row) == width);
        row.is_flawed() || escapes_separator
    })
}

/// Returns the row's width for a parser to which a backslash escapes a separator.
fn unescaped_width(row: &Row) -> usize {
    let escapes = |field: &&Field| field.quoting == Quoting::Unquoted && field.text.ends_with('\\');
    row.width() - row.fields.iter().rev().skip(1).filter(escapes).count()
}

fn has_shortened_number(table: &Table) -> Result<bool> {
    table.any_row_from(0, |row| row.cells().any(cells::is_shortened_number))
}

fn has_multiline_field(table: &Table) -> Result<bool> {
    let is_multiline =
        |field: &Field| field.quoting == Quoting::Quoted && field.text.contains(['\n', '\r']);
    table.any_row_from(0, |row| row.fields.iter().any(is_multiline))
}
