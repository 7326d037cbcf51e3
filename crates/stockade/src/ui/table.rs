//! Aligned columns.

use console::measure_text_width;
use stockade_diagnostics::text;

use super::output::Stream;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Warning,
    Bad,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Cell {
    text: String,
    tone: Tone,
}

impl Tone {
    pub(crate) fn cell(self, text: impl AsRef<str>) -> Cell {
        Cell { text: text::one_line(text.as_ref()).into_owned(), tone: self }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}

#[derive(Default)]
pub(crate) struct Table {
    indent: &'static str,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(crate) fn indented() -> Self {
        Self { indent: "  ", rows: Vec::new() }
    }

    pub(crate) fn with_header(titles: &[&str]) -> Self {
        Self {
            indent: "",
            rows: vec![titles.iter().map(|title| Tone::Quiet.cell(title)).collect()],
        }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Adds a label with its values, one a line. Empty values are left out, and so is a label
    /// without any value.
    pub(crate) fn field(&mut self, label: &str, values: impl IntoIterator<Item = impl Into<Cell>>) {
        let values = values.into_iter().map(Into::into).filter(|cell: &Cell| !cell.text.is_empty());
        for (index, value) in values.enumerate() {
            self.row([Tone::Quiet.cell(if index == 0 { label } else { "" }), value]);
        }
    }

    pub(crate) fn print(&self, stream: Stream) {
        let widths = self.column_widths();
        for row in &self.rows {
            let mut line = self.indent.to_owned();
            for (Cell { text, tone }, width) in row.iter().zip(&widths) {
                let style = match tone {
                    Tone::Plain => stream.style(),
                    Tone::Quiet => stream.style().dim(),
                    Tone::Good => stream.style().green(),
                    Tone::Warning => stream.style().yellow(),
                    Tone::Bad => stream.style().red().bold(),
                };
                line += &style.apply_to(text).to_string();
                line += &" ".repeat(width.saturating_sub(measure_text_width(text)) + 2);
            }
            stream.write_line(line.trim_end());
        }
    }

    fn column_widths(&self) -> Vec<usize> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut widths = vec![0; columns];
        for row in &self.rows {
            // A row's last cell is never padded, so it does not widen its column.
            let Some((_, padded)) = row.split_last() else { continue };
            for (cell, width) in padded.iter().zip(&mut widths) {
                *width = measure_text_width(&cell.text).max(*width);
            }
        }
        widths
    }
}
