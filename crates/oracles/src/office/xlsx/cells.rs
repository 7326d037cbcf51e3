//! Puts a sheet's cells together from its XML, one at a time.

use super::position::Position;
use super::strings::TextReader;
use crate::answer::{NoAnswer, Result};
use crate::office::markup::{Element, Node, Vocabulary};

#[derive(Default)]
pub(super) struct Cell {
    pub(super) position: Position,
    pub(super) kind: Kind,
    pub(super) has_formula: bool,
    /// What is stored, which for a formula is its last result.
    pub(super) value: String,
    has_value_element: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Most dates are numbers too.
    #[default]
    Number,
    IsoDate,
    Boolean,
    Error,
    String,
    /// The value is an index into the workbook's table of strings.
    SharedString,
}

#[derive(Default)]
pub(super) struct CellReader {
    cell: Cell,
    text: TextReader,
    row: u32,
}

impl Cell {
    /// An empty string is a value. Any other empty element is not, and is what openpyxl writes.
    pub(super) fn has_value(&self) -> bool {
        match self.kind {
            Kind::String => self.has_value_element,
            _ => !self.value.trim().is_empty(),
        }
    }

    /// Returns the index of the cell's text, if that is in the table of shared strings.
    pub(super) fn shared_index(&self) -> Result<Option<usize>> {
        if self.kind != Kind::SharedString || !self.has_value() {
            return Ok(None);
        }
        self.value.trim().parse().map(Some).map_err(|_| NoAnswer::Damaged)
    }
}

impl CellReader {
    /// Takes in the sheet's next node, and returns the cell that it ends.
    pub(super) fn read(&mut self, node: &Node<'_>) -> Result<Option<&Cell>> {
        self.text.read(node)?;
        match node {
            Node::Start(element) if element.vocabulary == Vocabulary::Spreadsheet => {
                match element.name {
                    "row" => self.start_row(element)?,
                    "c" => self.start_cell(element)?,
                    "f" => self.cell.has_formula = true,
                    "v" => self.cell.has_value_element = true,
                    "is" => {
                        // An inline string is the value, whatever else the cell states.
                        self.text.clear();
                        self.cell.kind = Kind::String;
                        self.cell.has_value_element = true;
                    }
                    _ => {}
                }
            }
            Node::End(Vocabulary::Spreadsheet, "c") => {
                self.text.finish(&mut self.cell.value);
                return Ok(Some(&self.cell));
            }
            _ => {}
        }
        Ok(None)
    }

    /// A row that does not state its number follows the last one, and so does a cell.
    fn start_row(&mut self, element: &Element<'_>) -> Result<()> {
        self.row = match element.attribute("r")? {
            Some(number) => number.trim().parse().map_err(|_| NoAnswer::Damaged)?,
            None => self.row.saturating_add(1),
        };
        self.cell.position.column = 0;
        Ok(())
    }

    fn start_cell(&mut self, element: &Element<'_>) -> Result<()> {
        let stated = Position::parse(&element.attribute("r")?.unwrap_or_default())?;
        if stated.row != 0 {
            self.row = stated.row;
        }
        let next_column = self.cell.position.column.saturating_add(1);
        let column = if stated.column == 0 { next_column } else { stated.column };
        self.cell.position = Position { row: self.row, column };
        self.cell.kind = match element.attribute("t")?.as_deref() {
            None | Some("n" | "") => Kind::Number,
            Some("s") => Kind::SharedString,
            Some("str" | "inlineStr") => Kind::String,
            Some("b") => Kind::Boolean,
            Some("e") => Kind::Error,
            Some("d") => Kind::IsoDate,
            Some(_) => return Err(NoAnswer::Damaged),
        };
        self.cell.has_formula = false;
        self.cell.has_value_element = false;
        self.text.clear();
        Ok(())
    }
}
