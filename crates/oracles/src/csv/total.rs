//! Tells a last row of sums from a last row of data, by its label and by adding up the columns.

use super::cells::{is_label, is_value};
use super::decimal::{DecimalSign, parse_number};
use super::footer::{UNCLEAR, is_under_values};
use super::header::Headed;
use super::reader::Row;
use super::sample::{SampleRow, most_rows};
use crate::answer::Result;

/// What spreadsheets and reports call a row of sums, in lower case.
const LABELS: &str = "totals,grand total,subtotal,summe,gesamt,gesamtsumme,gesamtergebnis,\
    total général,total general,total geral,totale,totaal,totalt,razem,celkem,toplam,yhteensä,\
    összesen,итого,всего,合計,合计,总计,総計,합계,closing balance,ending balance,endsaldo";
/// Labels of a footer that are also names and categories.
const DOUBTFUL_LABELS: [&str; 5] = ["total", "sum", "summa", "suma", "average"];

/// The share by which a sum of rounded numbers may miss its total.
const ROUNDING_TOLERANCE: f64 = 0.005;
/// The share by which adding in floating point may miss an exact total.
const FLOAT_TOLERANCE: f64 = 1e-10;

/// A smaller sum tells nothing about a row whose label is unknown.
const MIN_TELLING_SUM: f64 = 10.0;

/// How sure a cell's words make it that the row is a total.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Certain,
    /// `Total` is also a company.
    Doubtful,
    /// `Total sales` is a footer, but `Total Recall` is a film.
    StartsPhrase,
    /// `Net total` is a footer, but `Dim sum` is a dish.
    InPhrase,
    Other,
}

/// One of the last row's numbers, and the numbers above it.
struct Column {
    index: usize,
    sign: DecimalSign,
    last: f64,
    sum: f64,
    largest: f64,
    has_negative: bool,
    nonzero_count: usize,
    row_count: usize,
}

/// `above` are the sampled rows of data, and `last_index` is the number of the row `last`.
pub(super) fn is_total(
    headed: &Headed,
    above: &[SampleRow],
    last_index: usize,
    last: &Row,
) -> Result<bool> {
    let lacks_usual_cell = (0..headed.header.row.used_width()).any(|column| {
        last.cell(column).is_empty() && above.iter().all(|other| !other.row.cell(column).is_empty())
    });
    let Some(label_column) = (0..last.width()).find(|column| is_label(last.cell(*column))) else {
        let lacks_key = lacks_usual_cell && last.cell(0).is_empty();
        return Ok(lacks_key && add_up(headed, last_index, last, 0)?.iter().any(Column::is_sum));
    };
    let text = last.cell(label_column);
    let label = Label::of(text);
    let is_first_cell = last.cells().next() == Some(text);
    if !has_shape_of_total(last, label_column, above) || (label == Label::Other && !is_first_cell) {
        return Ok(false);
    }

    let columns = add_up(headed, last_index, last, label_column)?;
    if !is_first_cell {
        // The row has a date or a number of its own, as data has.
        return Ok(columns.iter().any(Column::is_sum));
    }
    let is_under_values = label_column == 0 && is_under_values(above, 1);
    let adds_up = columns.iter().any(Column::fits_a_label);
    let is_no_total = !columns.is_empty() && columns.iter().all(Column::is_too_small);
    match label {
        Label::Certain => Ok(true),
        Label::Doubtful if adds_up || is_under_values || lacks_usual_cell => Ok(true),
        Label::Doubtful => Err(UNCLEAR),
        Label::StartsPhrase if adds_up || is_under_values => Ok(true),
        Label::StartsPhrase if is_no_total => Ok(false),
        Label::StartsPhrase => Err(UNCLEAR),
        Label::InPhrase => Ok(adds_up),
        // The label may be in another language.
        Label::Other if !columns.iter().any(Column::is_sum_beyond_chance) => Ok(false),
        Label::Other if is_under_values || lacks_usual_cell => Ok(true),
        Label::Other => Err(UNCLEAR),
    }
}

/// Returns whether the row is one label, with figures after it.
fn has_shape_of_total(last: &Row, label_column: usize, above: &[SampleRow]) -> bool {
    // In statistics, a total can be a category that most rows belong to.
    let is_category = most_rows(above, |row| row.cell(label_column) == last.cell(label_column));
    let is_figure =
        |text: &str| is_value(text) || text.starts_with(|first: char| first.is_ascii_digit());
    // A total may repeat what all rows share, such as a currency.
    let has_own_words = |column| {
        let text = last.cell(column);
        is_label(text)
            && !is_figure(text)
            && above.iter().any(|other| other.row.cell(column) != text)
    };
    let mut after_label = label_column + 1..last.width();
    !is_category
        && after_label.clone().any(|column| is_figure(last.cell(column)))
        && !after_label.any(has_own_words)
}

impl Label {
    fn of(text: &str) -> Self {
        let words = text.trim_end_matches([':', ' ']).to_lowercase();
        let is_certain = |words: &str| LABELS.split(',').any(|known| known == words);
        let is_known = |word: &str| is_certain(word) || DOUBTFUL_LABELS.contains(&word);
        if is_certain(&words) || (is_known(&words) && text.ends_with(':')) {
            Self::Certain
        } else if is_known(&words) {
            Self::Doubtful
        } else if words.split(' ').next().is_some_and(is_known) {
            Self::StartsPhrase
        } else if words.split(' ').any(is_known) {
            Self::InPhrase
        } else {
            Self::Other
        }
    }
}

/// Adds up each column from `first_column` on in which the last row has a number, once for each
/// decimal sign with which all of the column's numbers can be read.
fn add_up(
    headed: &Headed,
    last_index: usize,
    last: &Row,
    first_column: usize,
) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for index in first_column..last.width() {
        for sign in [DecimalSign::Point, DecimalSign::Comma] {
            if let Some(number) = parse_number(last.cell(index), sign) {
                columns.push(Column::new(index, sign, number));
            }
        }
    }
    let mut row_count = 0;
    for row in headed.table.rows().take(last_index).skip(headed.header.index + 1) {
        let row = row?;
        if row.is_blank() {
            continue;
        }
        row_count += 1;
        // The columns are in order, so a short row costs no more than its own width.
        for column in columns.iter_mut().take_while(|column| column.index < row.width()) {
            column.add(row.cell(column.index));
        }
    }
    columns.retain(|column| column.sum.is_finite());
    for column in &mut columns {
        column.row_count = row_count;
    }
    Ok(columns)
}

impl Column {
    fn new(index: usize, sign: DecimalSign, last: f64) -> Self {
        Self {
            index,
            sign,
            last,
            sum: 0.0,
            largest: 0.0,
            has_negative: false,
            nonzero_count: 0,
            row_count: 0,
        }
    }

    /// A value that is no number with this decimal sign leaves the column without a sum.
    fn add(&mut self, text: &str) {
        if self.sum.is_nan() {
            return;
        }
        if let Some(number) = parse_number(text, self.sign) {
            self.sum += number;
            self.largest = self.largest.max(number);
            self.has_negative |= number < 0.0;
            self.nonzero_count += usize::from(number != 0.0);
        } else if is_value(text) {
            self.sum = f64::NAN;
        }
    }

    fn is_near(&self, number: f64, tolerance: f64) -> bool {
        (self.last - number).abs() <= tolerance * self.last.abs()
    }

    fn is_sum(&self) -> bool {
        self.nonzero_count > 1 && self.last != 0.0 && self.is_near(self.sum, FLOAT_TOLERANCE)
    }

    /// Few or small numbers often add up to the next one by chance.
    fn is_sum_beyond_chance(&self) -> bool {
        self.is_sum() && self.nonzero_count > 2 && self.last.abs() >= MIN_TELLING_SUM
    }

    /// A labelled total may also be rounded, or stand below subtotals, which double the sum.
    fn fits_a_label(&self) -> bool {
        let is_rounded_sum = self.nonzero_count > 1 && self.is_near(self.sum, ROUNDING_TOLERANCE);
        let is_below_subtotals =
            self.nonzero_count > 2 && self.is_near(self.sum / 2.0, FLOAT_TOLERANCE);
        let is_plain_sum = self.last != 0.0 && self.is_near(self.sum, FLOAT_TOLERANCE);
        is_plain_sum || is_rounded_sum || is_below_subtotals
    }

    /// Returns whether the last number can be neither a sum nor a count of the rows.
    fn is_too_small(&self) -> bool {
        let is_count = self.is_near(self.row_count as f64, FLOAT_TOLERANCE);
        !self.has_negative && self.last < self.largest && !is_count
    }
}
