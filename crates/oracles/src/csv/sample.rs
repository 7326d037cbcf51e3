//! A table's first rows, from which its separator and its header are worked out.

use std::collections::BTreeMap;

use super::reader::{Row, Rows};
use crate::answer::Result;

const MAX_ROWS: usize = 1000;
const MAX_FIELDS: usize = 1_000_000;

pub(super) struct SampleRow<'a> {
    /// The row's number in the table, from 0 and counting blank rows.
    pub(super) index: usize,
    pub(super) is_after_blank: bool,
    pub(super) row: Row<'a>,
}

/// Returns the first rows that are not blank.
pub(super) fn sample(text: &str, separator: Option<u8>) -> Result<Vec<SampleRow<'_>>> {
    let mut rows = Vec::new();
    let mut field_count = 0;
    let mut is_after_blank = false;
    for (index, row) in Rows::new(text, separator).enumerate() {
        let row = row?;
        if row.is_blank() {
            is_after_blank = true;
            continue;
        }
        field_count += row.width();
        rows.push(SampleRow { index, is_after_blank, row });
        is_after_blank = false;
        if rows.len() == MAX_ROWS || field_count >= MAX_FIELDS {
            break;
        }
    }
    Ok(rows)
}

/// Returns the commonest width above one, and the wider one in a tie.
pub(super) fn usual_width(rows: &[SampleRow]) -> Option<usize> {
    let mut counts = BTreeMap::new();
    for SampleRow { row, .. } in rows.iter().filter(|sampled| sampled.row.width() > 1) {
        *counts.entry(row.width()).or_insert(0_usize) += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(width, _)| width)
}

/// Returns whether more than half of the rows pass the test.
pub(super) fn most_rows(rows: &[SampleRow], test: impl Fn(&Row) -> bool) -> bool {
    2 * rows.iter().filter(|sampled| test(&sampled.row)).count() > rows.len()
}
