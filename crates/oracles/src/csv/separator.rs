//! Works out which separator a table uses.

use std::cmp::Reverse;

use super::cells::is_digits;
use super::reader::{Field, Quoting, Row, Rows};
use super::sample::{SampleRow, most_rows, sample, usual_width};
use crate::answer::Result;

const CANDIDATES: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Separators that no question names. They only cast doubt on a table that seems to be one column.
const RARE_SEPARATORS: [u8; 6] = [b':', b'^', b'~', b' ', 0x01, 0x1F];

/// How well one candidate explains a table's first rows.
struct Fit {
    separator: u8,
    row_count: usize,
    /// The rows that it splits.
    split_count: usize,
    /// The rows that it splits into the usual number of fields.
    usual_count: usize,
    /// The rows whose quotes it leaves in the wrong places.
    flawed_count: usize,
    /// The most rows in succession that it splits. The true separator also splits the header.
    longest_run: usize,
    splits_first_row: bool,
    /// Whether it splits the first two rows alike, and not as punctuation would.
    opens_a_table: bool,
    /// Whether it ever stands where punctuation would not.
    is_deliberate: bool,
}

/// Returns every separator that the table could be using. `None` stands for a table of one column.
pub(super) fn plausible_separators(text: &str) -> Result<Vec<Option<u8>>> {
    if let Some((separator, below)) = declaration(text)
        && Fit::of(below, separator)?.is_some()
    {
        return Ok(vec![Some(separator)]);
    }
    let text = declaration(text).map_or(text, |(_, below)| below);
    let mut fits = Vec::new();
    for separator in CANDIDATES {
        fits.extend(Fit::of(text, separator)?);
    }
    if fits.is_empty() {
        return one_column_and_its_rivals(text);
    }

    let is_stray_punctuation = |fit: &Fit| {
        fit.separator != b','
            && !fit.is_deliberate
            && 2 * fit.split_count <= fit.row_count
            && !fit.splits_first_row
    };
    if fits.iter().all(is_stray_punctuation) && quotes_only_for_commas(text)? {
        return Ok(vec![None]);
    }

    // Where exports with two separators were joined, the first one's rows are no title.
    let opening = fits.iter().find(|fit| fit.opens_a_table).map(|fit| fit.separator);
    let best_score = fits.iter().map(Fit::score).fold(0.0, f64::max);
    fits.retain(|fit| 2.0 * fit.score() > best_score);
    let fewest_flaws = fits.iter().map(|fit| fit.flawed_count).min().unwrap_or_default();
    fits.retain(|fit| fit.flawed_count <= 2 * fewest_flaws);

    let unbeaten = fits.iter().filter(|fit| !fits.iter().any(|other| other.beats(fit)));
    let mut separators: Vec<_> = unbeaten.clone().map(|fit| Some(fit.separator)).collect();
    if opening.is_some() && !unbeaten.clone().any(|fit| fit.splits_first_row) {
        separators.push(opening);
    }
    if unbeaten.clone().all(Fit::could_be_text_in_one_column) {
        separators.push(None);
    }
    Ok(separators)
}

/// Reads a first line such as Excel's `sep=;`. Returns the separator and the text below the line.
pub(super) fn declaration(text: &str) -> Option<(u8, &str)> {
    let (line, below) = text.split_once(['\n', '\r'])?;
    let (key, value) = line.trim_matches('"').split_once('=')?;
    let [separator, padding @ ..] = value.as_bytes() else { return None };
    let is_declaration = key.eq_ignore_ascii_case("sep")
        && separator.is_ascii()
        && *separator != b'"'
        && padding.iter().all(|byte| byte == separator || *byte == b'"');
    is_declaration.then_some((*separator, below))
}

/// Returns whether a line below the first was quoted for its comma alone, which shows that its
/// writer separates with commas.
fn quotes_only_for_commas(text: &str) -> Result<bool> {
    let rows = sample(text, None)?;
    let mut fields = rows.iter().skip(1).flat_map(|sampled| &sampled.row.fields);
    let is_quoted_for_comma = |field: &Field| {
        field.quoting == Quoting::Quoted
            && field.text.contains(',')
            && !field.text.contains(['"', '\n', '\r', ';', '\t', '|'])
    };
    Ok(fields.clone().any(is_quoted_for_comma) && !fields.any(Field::is_flawed))
}

/// No candidate splits the first rows. One may still split a later row, or the separator is rare.
fn one_column_and_its_rivals(text: &str) -> Result<Vec<Option<u8>>> {
    let mut separators = vec![None];
    let has_flawed_rows = most_rows(&sample(text, None)?, |row| row.is_flawed());
    for separator in RARE_SEPARATORS {
        let Some(fit) = Fit::of(text, separator)? else { continue };
        let is_credible = match separator {
            // Spaces are in any text, so they count only where they make sense of the quotes.
            b' ' => has_flawed_rows && fit.flawed_count == 0,
            // Times and addresses have colons, but the name above them has none.
            b':' => fit.splits_first_row,
            _ => true,
        };
        if is_credible && !fit.could_be_text_in_one_column() {
            separators.push(Some(separator));
        }
    }
    for separator in CANDIDATES {
        if memchr::memchr(separator, text.as_bytes()).is_none() {
            continue;
        }
        for row in Rows::new(text, Some(separator)) {
            if row?.width() > 1 {
                separators.push(Some(separator));
                break;
            }
        }
    }
    Ok(separators)
}

impl Fit {
    /// Returns `None` if the candidate splits none of the first rows.
    fn of(text: &str, separator: u8) -> Result<Option<Self>> {
        let rows = sample(text, Some(separator))?;
        let Some(width) = usual_width(&rows) else { return Ok(None) };
        let is_split = |sampled: &SampleRow| sampled.row.width() > 1;
        let mut usual = rows.iter().filter(|sampled| sampled.row.width() == width);
        let runs = rows.split(|sampled| !is_split(sampled));
        let first_split = rows.iter().find(|sampled| is_split(sampled));
        let is_deliberate = |sampled: &SampleRow| has_deliberate_separator(&sampled.row, separator);
        Ok(Some(Self {
            separator,
            row_count: rows.len(),
            split_count: rows.iter().filter(|sampled| is_split(sampled)).count(),
            usual_count: usual.clone().count(),
            flawed_count: rows.iter().filter(|sampled| sampled.row.is_flawed()).count(),
            longest_run: runs.map(<[_]>::len).max().unwrap_or_default(),
            splits_first_row: rows.first().is_some_and(is_split),
            opens_a_table: matches!(&rows[..], [first, second, ..]
                if first.row.width() == second.row.width() && is_deliberate(first)),
            is_deliberate: first_split.is_some_and(is_deliberate) || usual.any(is_deliberate),
        }))
    }

    /// Returns a number that grows with the share of rows that the candidate splits, and splits
    /// alike. It only serves to drop candidates that are far behind.
    fn score(&self) -> f64 {
        let weight = if self.is_deliberate { 1.0 } else { 0.6 };
        weight * (self.split_count + self.usual_count) as f64 / self.row_count as f64
    }

    /// Returns whether this candidate is better in reach or in placement, and worse in neither.
    /// One that splits rows far less evenly than a deliberate rival never is.
    fn beats(&self, other: &Self) -> bool {
        if other.is_deliberate && 4 * self.usual_count < 3 * other.usual_count {
            return false;
        }
        let reach = |fit: &Self| (fit.longest_run, Reverse(fit.row_count - fit.split_count));
        let orderings =
            [reach(self).cmp(&reach(other)), self.is_deliberate.cmp(&other.is_deliberate)];
        orderings.iter().all(|order| order.is_ge()) && orderings.iter().any(|order| order.is_gt())
    }

    fn could_be_text_in_one_column(&self) -> bool {
        if self.is_deliberate {
            !self.splits_first_row && 2 * self.longest_run <= self.row_count.min(5)
        } else {
            !self.splits_first_row || 4 * self.split_count < 3 * self.row_count
        }
    }
}

/// Returns whether some separator in the row cannot be punctuation, padding or part of a number.
pub(super) fn has_deliberate_separator(row: &Row, separator: u8) -> bool {
    let used = row.fields.get(..row.used_width()).unwrap_or_default();
    let is_deliberate = |[left, right]: &[Field; 2]| {
        if left.quoting == Quoting::Quoted || right.quoting == Quoting::Quoted {
            return true;
        }
        let is_between_digits = left.text.ends_with(|last: char| last.is_ascii_digit())
            && right.text.starts_with(|first: char| first.is_ascii_digit());
        match separator {
            b',' => !right.text.starts_with(' ') && !is_between_digits,
            b';' => !right.text.starts_with(' '),
            b'\t' => !left.text.ends_with([',', ';', '|']),
            _ => true,
        }
    };
    // A number has two commas only around a group of three digits.
    let mut inner = used.iter().skip(1).rev().skip(1);
    used.array_windows().any(is_deliberate)
        || inner.any(|field| is_digits(&field.text.replace('.', "")) && field.text.len() != 3)
}
