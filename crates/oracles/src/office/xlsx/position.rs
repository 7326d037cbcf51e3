//! References to cells, such as `B7` and `A1:C9`.

use std::fmt;

use crate::answer::{NoAnswer, Result};

const LETTER_COUNT: u32 = 26;

/// A cell's place. Rows and columns count from 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) row: u32,
    pub(super) column: u32,
}

pub(super) struct Range {
    first: Position,
    last: Position,
}

impl Position {
    /// A row or column that the reference leaves out is 0, as in the range `A:C`.
    pub(super) fn parse(reference: &str) -> Result<Self> {
        let mut position = Self::default();
        for byte in reference.trim().bytes() {
            let (number, base, digit) = match byte.to_ascii_uppercase() {
                b'$' => continue,
                letter @ b'A'..=b'Z' if position.row == 0 => {
                    (&mut position.column, LETTER_COUNT, letter - b'A' + 1)
                }
                digit @ b'0'..=b'9' => (&mut position.row, 10, digit - b'0'),
                _ => return Err(NoAnswer::Damaged),
            };
            let next = number.checked_mul(base).and_then(|number| number.checked_add(digit.into()));
            *number = next.ok_or(NoAnswer::Damaged)?;
        }
        Ok(position)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut letters = String::new();
        let mut rest = self.column;
        while let Some(index) = rest.checked_sub(1) {
            letters.insert(0, char::from(b'A' + (index % LETTER_COUNT) as u8));
            rest = index / LETTER_COUNT;
        }
        write!(formatter, "{letters}{}", self.row)
    }
}

impl Range {
    pub(super) fn parse(reference: &str) -> Result<Self> {
        let (first, last) = reference.split_once(':').unwrap_or((reference, reference));
        let mut range = Self { first: Position::parse(first)?, last: Position::parse(last)? };
        // `A:C` has every row, and `1:5` every column.
        if !last.contains(|character: char| character.is_ascii_digit()) {
            range.last.row = u32::MAX;
        }
        if range.last.column == 0 {
            range.last.column = u32::MAX;
        }
        Ok(range)
    }

    pub(super) fn contains(&self, position: Position) -> bool {
        (self.first.row..=self.last.row).contains(&position.row)
            && (self.first.column..=self.last.column).contains(&position.column)
    }
}
