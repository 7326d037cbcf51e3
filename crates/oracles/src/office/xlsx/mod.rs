//! Questions about Excel workbooks.

mod cells;
mod header;
mod position;
mod search;
mod strings;
mod workbook;

use self::cells::Kind;
use self::header::Header;
use self::position::Range;
use self::strings::{StringTest, is_filled, is_number};
use self::workbook::{Sheet, Workbook};
use super::markup::Vocabulary;
use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;

pub(crate) const XLSX: Family = Family {
    manifests: include_str!("../../../manifests/xlsx.toml"),
    questions: &[
        ("xlsx.contains", search::contains),
        ("xlsx.has-multiple-sheets", |file| Ok(Workbook::open(file)?.sheets.len() > 1)),
        ("xlsx.has-hidden-sheet", has_hidden_sheet),
        ("xlsx.first-sheet-hidden", |file| Ok(Workbook::open(file)?.first_sheet()?.is_hidden)),
        ("xlsx.first-sheet-empty", is_first_sheet_empty),
        ("xlsx.uses-1904-dates", |file| Ok(Workbook::open(file)?.uses_1904_dates)),
        ("xlsx.has-external-links", |file| Ok(Workbook::open(file)?.has_external_links)),
        ("xlsx.has-formulas", |file| has_sheet_element(file, "f")),
        ("xlsx.has-uncached-formulas", has_uncached_formulas),
        ("xlsx.has-merged-cells", |file| has_sheet_element(file, "mergeCell")),
        ("xlsx.has-error-cells", has_error_cells),
        ("xlsx.has-numbers-as-text", has_numbers_as_text),
        ("xlsx.has-title-rows", has_title_rows),
        ("xlsx.has-duplicate-headers", has_duplicate_headers),
        ("xlsx.has-wrong-dimension", has_wrong_dimension),
    ],
};

fn has_hidden_sheet(file: &[u8]) -> Result<bool> {
    Ok(Workbook::open(file)?.sheets.iter().any(|sheet| sheet.is_hidden))
}

fn is_first_sheet_empty(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    let filled = StringTest::new(&workbook, is_filled);
    let has_content = workbook.any_cell_in(workbook.first_sheet()?, |cell| {
        Ok(cell.has_formula || filled.passes(cell)?)
    })?;
    Ok(!has_content)
}

fn has_sheet_element(file: &[u8], name: &str) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    any_item(workbook.worksheets(), |sheet| {
        let part = sheet.part()?;
        workbook.package.any_element(part, |element| Ok(element.is(Vocabulary::Spreadsheet, name)))
    })
}

/// XlsxWriter cannot calculate, so it stores 0 for each formula and asks the reader to recalculate.
/// A program that stores real results may ask the same, and a real result may be 0.
fn has_uncached_formulas(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    let mut has_zero = false;
    let mut has_other_result = false;
    let lacks_result = workbook.any_cell(|cell| {
        if !cell.has_formula {
            return Ok(false);
        }
        let is_zero = cell.kind == Kind::Number && cell.value.trim().parse() == Ok(0.0_f64);
        has_zero |= is_zero;
        has_other_result |= !is_zero;
        Ok(!cell.has_value())
    })?;
    let may_have_placeholder = has_zero && workbook.asks_to_recalculate;
    if !lacks_result && may_have_placeholder && has_other_result {
        return Err(NoAnswer::Ambiguous("whether a stored zero is a result or a placeholder"));
    }
    Ok(lacks_result || may_have_placeholder)
}

fn has_error_cells(file: &[u8]) -> Result<bool> {
    Workbook::open(file)?.any_cell(|cell| Ok(cell.kind == Kind::Error && cell.has_value()))
}

fn has_numbers_as_text(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    let numeric = StringTest::new(&workbook, is_number);
    workbook.any_cell(|cell| {
        let is_text = matches!(cell.kind, Kind::SharedString | Kind::String);
        Ok(is_text && !cell.has_formula && numeric.passes(cell)?)
    })
}

fn has_title_rows(file: &[u8]) -> Result<bool> {
    Ok(Header::find(&Workbook::open(file)?)?.is_some_and(|header| header.row > 1))
}

fn has_duplicate_headers(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    let Some(header) = Header::find(&workbook)? else { return Ok(false) };
    let mut names = header.names(&workbook)?;
    names.sort_unstable();
    Ok(names.array_windows().any(|[name, next]| name == next))
}

fn has_wrong_dimension(file: &[u8]) -> Result<bool> {
    let workbook = Workbook::open(file)?;
    any_item(workbook.worksheets(), |sheet| {
        let Some(range) = declared_range(&workbook, sheet)? else { return Ok(false) };
        workbook.any_cell_in(sheet, |cell| {
            Ok((cell.has_formula || cell.has_value()) && !range.contains(cell.position))
        })
    })
}

fn declared_range(workbook: &Workbook<'_>, sheet: &Sheet) -> Result<Option<Range>> {
    let mut range = None;
    workbook.package.any_element(sheet.part()?, |element| {
        if element.is(Vocabulary::Spreadsheet, "dimension") {
            range = element.attribute("ref")?.map(|text| Range::parse(&text)).transpose()?;
        }
        // A streaming reader does not see a range that is declared after the cells.
        Ok(element.is(Vocabulary::Spreadsheet, "sheetData"))
    })?;
    Ok(range)
}
