//! Questions about tables in CSV and similar formats.

use crate::answer::{NoAnswer, Result};
use crate::decode;
use crate::family::Family;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// A last row that is added to the table. The CSV reader accepts a quote that is never closed, but
/// such a quote swallows this row, which shows the flaw. Decoded text has no NUL of its own.
const END_MARKER: &str = "\0";

pub(crate) const CSV: Family = Family {
    manifests: include_str!("../manifests/csv.toml"),
    questions: &[("csv.consistent-columns", has_consistent_columns)],
};

#[derive(PartialEq, Eq)]
enum Row {
    Data { field_count: usize },
    EndMarker,
}

/// The separator is taken to be the candidate that gives the first row the most fields. If several
/// candidates tie, a table that is consistent under any of them counts as consistent.
fn has_consistent_columns(file: &[u8]) -> Result<bool> {
    let table = format!("{}\n{END_MARKER}", decode::plain_text(file)?);
    let field_counts =
        SEPARATORS.iter().filter_map(|separator| first_row_width(&table, *separator));
    let field_count = field_counts.max().ok_or(NoAnswer::OtherFormat)?;

    for separator in SEPARATORS {
        if first_row_width(&table, separator) != Some(field_count) {
            continue;
        }
        let first_other_row = rows(&table, separator).find(|row| *row != Row::Data { field_count });
        if first_other_row == Some(Row::EndMarker) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the number of fields in the first row, or `None` for a table without rows.
fn first_row_width(table: &str, separator: u8) -> Option<usize> {
    match rows(table, separator).next()? {
        Row::Data { field_count } => Some(field_count),
        Row::EndMarker => None,
    }
}

fn rows(table: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(table.as_bytes());
    // A flexible reader of bytes in memory has no way to fail, so `flatten` drops nothing.
    reader.into_byte_records().flatten().map(|record| {
        if record.as_slice() == END_MARKER.as_bytes() {
            Row::EndMarker
        } else {
            Row::Data { field_count: record.len() }
        }
    })
}
