//! Aligned columns.

use console::measure_text_width;
use stockade_diagnostics::text;

use super::Stream;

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

    /// A label with its values, one a line. Nothing if there are none.
    pub(crate) fn field(&mut self, label: &str, values: impl IntoIterator<Item = impl Into<Cell>>) {
        let values = values.into_iter().map(Into::into).filter(|cell: &Cell| !cell.text.is_empty());
        for (index, value) in values.enumerate() {
            self.row([Tone::Quiet.cell(if index == 0 { label } else { "" }), value]);
        }
    }

    pub(crate) fn print(&self, stream: Stream) {
        // A row's last cell is never padded, so it does not widen its column.
        let width = |column: usize| {
            let padded = self.rows.iter().filter(|row| column + 1 < row.len());
            padded.map(|row| measure_text_width(&row[column].text)).max().unwrap_or(0)
        };
        let widths: Vec<_> =
            (0..self.rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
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
            stream.write(line.trim_end());
        }
    }
}
