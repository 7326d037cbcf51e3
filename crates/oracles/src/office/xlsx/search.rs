//! Searches the values that a workbook's cells store.

use super::cells::{Cell, Kind};
use super::strings::StringTest;
use super::workbook::Workbook;
use crate::answer::{Result, any_item};
use crate::office::needle::{Needle, conclude};
use crate::search::MAX_REPORTED_MATCHES;

/// The significant digits of a number that Excel shows.
const SHOWN_DIGITS: usize = 15;

pub(super) fn contains(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    let needle = Needle::read()?;
    let matching = StringTest::new(&workbook, |text| needle.is_in(text));
    let mut places = Vec::new();
    let reading = any_item(&workbook.sheets, |sheet| {
        workbook.any_cell_in(sheet, |cell| {
            let is_match = match (cell.kind, cell.value.trim()) {
                (Kind::Boolean, "1" | "true") => needle.is_in("TRUE"),
                (Kind::Boolean, "0" | "false") => needle.is_in("FALSE"),
                _ => {
                    matching.passes(cell)? || as_typed(cell).is_some_and(|text| needle.is_in(&text))
                }
            };
            if is_match {
                places.push(format!("{}!{}", sheet.name, cell.position));
            }
            Ok(places.len() == MAX_REPORTED_MATCHES)
        })
    });
    conclude(&places, reading.map(drop))
}

/// Returns a number as a person types it, if it may be stored in another way. Excel stores 19.99 as
/// `19.989999999999998`, and 0.001 as `1E-3`.
fn as_typed(cell: &Cell) -> Option<String> {
    let stored = cell.value.trim();
    if cell.kind != Kind::Number || (stored.len() <= SHOWN_DIGITS && !stored.contains(['e', 'E'])) {
        return None;
    }
    let number: f64 = stored.parse().ok()?;
    let rounded: f64 = format!("{number:.*e}", SHOWN_DIGITS - 1).parse().ok()?;
    Some(rounded.to_string())
}
