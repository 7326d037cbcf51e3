//! Finds the header of the table in a workbook's first worksheet, by the widths of its rows.

use std::collections::{BTreeMap, BTreeSet};

use super::strings::{StringTest, is_filled, read_shared_strings};
use super::workbook::{Sheet, Workbook};
use crate::answer::{NoAnswer, Result};

/// How many filled rows are looked at.
const SAMPLE_ROWS: usize = 100;
/// The most text that a header's cells may hold together.
const MAX_HEADER_BYTES: usize = 64 << 20;
/// Excel's own limit.
const MAX_COLUMNS: usize = 16_384;

pub(super) struct Header<'a> {
    sheet: &'a Sheet,
    pub(super) row: u32,
}

/// A row in which some cell has a formula, or more than white space.
struct Row {
    first_column: u32,
    filled_cells: usize,
}

impl<'a> Header<'a> {
    /// Returns the first row that fills three quarters of the table's width, or `None` for an empty
    /// sheet. The width is the upper quartile of the rows' widths, which neither a few titles nor a
    /// few overlong rows can move.
    pub(super) fn find(workbook: &'a Workbook<'_>) -> Result<Option<Self>> {
        let Some(sheet) = workbook.worksheets().next() else { return Ok(None) };
        let rows = first_filled_rows(workbook, sheet)?;
        let mut by_width: Vec<_> = rows.values().collect();
        by_width.sort_by_key(|row| row.filled_cells);
        let Some(typical) = by_width.get(by_width.len() * 3 / 4) else { return Ok(None) };
        let header = rows.iter().find(|(_, row)| {
            // A header often leaves the corner above the rows' labels empty.
            let corner = usize::from(row.first_column > typical.first_column);
            (row.filled_cells + corner) * 4 >= typical.filled_cells * 3
        });
        Ok(header.map(|(row, _)| Self { sheet, row: *row }))
    }

    /// Returns the text of the header's filled cells, in no particular order.
    pub(super) fn names(&self, workbook: &Workbook<'_>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let mut shared_indexes = Vec::new();
        let mut total_bytes = 0;
        workbook.any_cell_in(self.sheet, |cell| {
            if cell.position.row == self.row {
                total_bytes += size_of::<String>() + cell.value.len();
                match cell.shared_index()? {
                    Some(index) => shared_indexes.push(index),
                    None => names.push(cell.value.clone()),
                }
            }
            let has_ended = total_bytes > 0 && cell.position.row != self.row;
            Ok(has_ended || total_bytes > MAX_HEADER_BYTES)
        })?;

        let wanted: BTreeSet<_> = shared_indexes.iter().collect();
        let mut shared = BTreeMap::new();
        if !wanted.is_empty() {
            read_shared_strings(workbook, |index, text| {
                if wanted.contains(&index) {
                    total_bytes += text.len();
                    shared.insert(index, text.to_owned());
                }
                shared.len() == wanted.len() || total_bytes > MAX_HEADER_BYTES
            })?;
        }
        for index in &shared_indexes {
            if total_bytes > MAX_HEADER_BYTES {
                break;
            }
            let name = shared.get(index).ok_or(NoAnswer::Damaged)?;
            total_bytes += name.len();
            names.push(name.clone());
        }
        if total_bytes > MAX_HEADER_BYTES {
            return Err(NoAnswer::LimitExceeded);
        }
        names.retain(|name| is_filled(name));
        Ok(names)
    }
}

/// Returns the sheet's first filled rows, by their numbers.
fn first_filled_rows(workbook: &Workbook<'_>, sheet: &Sheet) -> Result<BTreeMap<u32, Row>> {
    let filled = StringTest::new(workbook, is_filled);
    let mut rows = BTreeMap::new();
    workbook.any_cell_in(sheet, |cell| {
        if !cell.has_formula && !filled.passes(cell)? {
            return Ok(false);
        }
        if rows.len() == SAMPLE_ROWS && !rows.contains_key(&cell.position.row) {
            return Ok(true);
        }
        let new_row = Row { first_column: cell.position.column, filled_cells: 0 };
        let row = rows.entry(cell.position.row).or_insert(new_row);
        row.filled_cells += 1;
        if row.filled_cells > MAX_COLUMNS {
            return Err(NoAnswer::LimitExceeded);
        }
        Ok(false)
    })?;
    Ok(rows)
}
