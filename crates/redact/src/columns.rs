//! Secrets in a column of a table: in Markdown, in CSV, or as a database's shell prints it.

use std::ops::Range;

use crate::names::kind_of_secret;
use crate::rules::syntax::COLUMN_SEPARATORS;
use crate::span::Span;
use crate::verdict::rule_for_kind;
use crate::words::{self, is_at_line_end, offset_in, text_before, window};

const MAX_HEADER_BYTES: usize = 512;
const MAX_ROW_BYTES: usize = 4096;
const MAX_TITLE_WORDS: usize = 4;
/// What may stand around the text of a cell.
const PADDING: [char; 7] = [' ', '\t', '\r', '"', '`', '*', '\\'];

/// Finds the secrets below a name, if the name is in the first line of a table.
pub(crate) fn below(text: &str, name: &Range<usize>) -> Vec<Span> {
    let Some(column) = Column::with_title_at(text, name) else { return Vec::new() };
    let Some(mut kind) = kind_of_secret(column.title) else { return Vec::new() };
    // Source code is lined up with blanks too.
    if column.separator.trim().is_empty() {
        kind = kind.doubted();
    }
    let mut secrets = Vec::new();
    let mut next = column.first_row;
    while let Some((row, after)) = line_at(text, next, MAX_ROW_BYTES) {
        let cells = cells(row, column.separator);
        if cells.len() == column.count {
            let value = cells[column.index];
            if let Some(rule) = rule_for_kind(kind, column.title, value) {
                let start = offset_in(text, value);
                secrets.push(Span { range: start..start + value.len(), rule });
            }
        } else if next != column.first_row || !is_ruled(row) {
            break;
        }
        next = after;
    }
    secrets
}

struct Column<'a> {
    title: &'a str,
    separator: &'static str,
    index: usize,
    /// How many cells each row has.
    count: usize,
    first_row: usize,
}

impl<'a> Column<'a> {
    fn with_title_at(text: &'a str, name: &Range<usize>) -> Option<Self> {
        if !may_end_cell(&text[name.end..]) {
            return None;
        }
        let start = line_start(text, name.start)?;
        let (header, first_row) = line_at(text, start, MAX_HEADER_BYTES)?;
        let separator = *COLUMN_SEPARATORS.iter().find(|it| header.trim().contains(**it))?;
        // A list in prose or in code has a blank after each comma, or a comma at its end.
        let is_list = header.contains(", ") || header.trim_end().ends_with([',', ';']);
        // Comments in C write a parameter as `the |key| of`.
        let is_comment =
            header.split(" |").skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
        let titles = cells(header, separator);
        // The first title may follow a line's number or a file's name.
        if is_list
            || is_comment
            || titles.len() < 2
            || !titles[1..].iter().all(|title| is_title(title))
        {
            return None;
        }
        let index = titles.iter().rposition(|title| offset_in(text, title) <= name.start)?;
        let is_first_line = previous_line(text, start)
            .is_none_or(|line| cells(line, separator).len() != titles.len());
        let column =
            Self { title: titles[index], separator, index, count: titles.len(), first_row };
        (is_first_line && is_title(column.title)).then_some(column)
    }
}

/// A quick test that spares most names in source code the search for their line.
fn may_end_cell(after: &str) -> bool {
    match after.as_bytes() {
        [b',' | b';', next, ..] => !next.is_ascii_whitespace(),
        [b' ', b' ' | b'|', ..] | [b'|' | b'\t' | b'"' | b'*' | b'`' | b'\\', ..] => true,
        _ => after.starts_with(" │") || is_at_line_end(after),
    }
}

fn is_title(cell: &str) -> bool {
    cell.chars().all(|c| c.is_alphanumeric() || " _-./#".contains(c))
        && words::split(cell).count() <= MAX_TITLE_WORDS
}

fn is_ruled(line: &str) -> bool {
    ["--", "==", "──", "━━"].iter().any(|rule| line.contains(rule))
}

/// Splits a line at each separator. In CSV, a comma between double quotes is none.
fn cells<'a>(line: &'a str, separator: &str) -> Vec<&'a str> {
    let mut cells = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices(separator) {
        let cell = &line[start..at];
        let is_open = separator == "," && cell.matches('"').count() % 2 == 1;
        if !is_open {
            cells.push(cell.trim_matches(PADDING));
            start = at + separator.len();
        }
    }
    cells.push(line[start..].trim_matches(PADDING));
    if separator.starts_with(' ') {
        cells.retain(|cell| !cell.is_empty());
    }
    cells
}

/// Returns the line that starts at `at`, and where the next starts. An escaped line end counts too.
fn line_at(text: &str, at: usize, max_bytes: usize) -> Option<(&str, usize)> {
    let nearby = window(text, at, max_bytes);
    let is_end =
        |end: &usize| nearby[*end..].starts_with('\n') || nearby[*end..].starts_with("\\n");
    match memchr::memchr2_iter(b'\n', b'\\', nearby.as_bytes()).find(is_end) {
        Some(end) if nearby[end..].starts_with('\n') => Some((&nearby[..end], at + end + 1)),
        Some(end) => Some((nearby[..end].trim_end_matches("\\r"), at + end + 2)),
        None => {
            (!nearby.is_empty() && at + nearby.len() == text.len()).then_some((nearby, text.len()))
        }
    }
}

/// Finds the start of the line that has `at`. The start of a JSON member's string counts too.
fn line_start(text: &str, at: usize) -> Option<usize> {
    let before = text_before(text, at, MAX_HEADER_BYTES);
    let line = before.rsplit('\n').next()?;
    let after_mark = |mark: &&str| Some(at - line.len() + line.rfind(*mark)? + mark.len());
    let is_whole = line.len() < before.len() || before.len() == at;
    let inner_start = ["\\n", "\":\"", "\": \""].iter().filter_map(after_mark).max();
    inner_start.or(is_whole.then_some(at - line.len()))
}

fn previous_line(text: &str, start: usize) -> Option<&str> {
    let before = text_before(text, start, MAX_ROW_BYTES);
    let before = before.strip_suffix('\n').or(before.strip_suffix("\\n"))?;
    before.rsplit('\n').next()?.rsplit("\\n").next()
}
