//! Puts glyphs into lines, and the lines into the orders in which a page may be read.
//!
//! A PDF does not say what follows what. Most producers draw in reading order. For the others, the
//! page is also read row by row, and column by column. Distances are shares of the font size.

use std::ops::Range;
use std::ptr;

use super::glyph::{BASELINE_TOLERANCE, Placed};

/// A gap that is wider than this is a space.
pub(super) const WORD_GAP: f32 = 0.15;
/// A gap that is wider than this may divide two columns.
const COLUMN_GAP: f32 = 0.8;
/// Kerning moves a glyph back by less than this.
const MAX_KERNING: f32 = 0.4;
/// A glyph that is drawn again within this distance only looks bolder, or casts a shadow.
const OVERPRINT_OFFSET: f32 = 0.12;
/// The lines of a paragraph are no further apart than this.
const MAX_LINE_SPACING: f32 = 2.5;
/// The limit on the columns that a line is tried against, and on the glyphs that a glyph is.
const MAX_CANDIDATES: usize = 200;

/// Glyphs from left to right. A line is never empty.
pub(super) type Line<'a> = Vec<&'a Placed>;

/// Returns the lines of each column, and the page's lines by rows and in the order of drawing.
pub(super) fn orders(glyphs: &[Placed]) -> Vec<Vec<Line<'_>>> {
    let drawn = glyphs.chunk_by(Placed::is_in_line_with);
    let drawn: Vec<_> = drawn.map(|line| arrange(line.iter().collect(), Overlap::Keep)).collect();
    let rows = rows(&drawn);
    let mut orders = columns(&rows);
    if !is_same_order(&drawn, &rows) {
        orders.push(rows);
    }
    orders.push(drawn);
    orders
}

fn is_same_order(first: &[Line<'_>], second: &[Line<'_>]) -> bool {
    first.len() == second.len()
        && first.iter().zip(second).all(|(first, second)| {
            first.len() == second.len() && first.iter().zip(second).all(|(a, b)| ptr::eq(*a, *b))
        })
}

/// What to do with a line whose words overlap, as when a cell's text runs into the next cell.
#[derive(Clone, Copy, PartialEq)]
enum Overlap {
    /// Keep the order of drawing, so that the two texts are not mixed.
    Keep,
    Sort,
}

/// Sorts a line's words from left to right, and drops the glyphs that overprint others.
fn arrange(line: Line<'_>, overlap: Overlap) -> Line<'_> {
    if line.array_windows().all(|[first, second]| is_followed_by(first, second)) {
        return line;
    }
    let line = without_overprints(line);
    let in_one_word = |first: &&Placed, second: &&Placed| {
        is_followed_by(first, second) && first.gap_to(second) < WORD_GAP
    };
    let mut words: Vec<_> = line.chunk_by(in_one_word).collect();
    words.sort_by(|first, second| left(first).total_cmp(&left(second)));
    let sorted = words.concat();
    let has_overlap =
        sorted.array_windows().any(|[first, second]| first.gap_to(second) < -MAX_KERNING);
    if has_overlap && overlap == Overlap::Keep { line } else { sorted }
}

fn is_followed_by(first: &Placed, second: &Placed) -> bool {
    second.left >= first.left.midpoint(first.right) && first.gap_to(second) > -MAX_KERNING
}

fn without_overprints(line: Line<'_>) -> Line<'_> {
    let mut by_position: Vec<_> = line.into_iter().enumerate().collect();
    by_position.sort_by(|first, second| first.1.left.total_cmp(&second.1.left));
    let mut kept: Vec<(usize, &Placed)> = Vec::new();
    for (index, glyph) in by_position {
        let reach = (OVERPRINT_OFFSET * glyph.size).min((glyph.right - glyph.left) / 2.0);
        let latest = kept.iter_mut().rev().take(MAX_CANDIDATES);
        let twin =
            latest.take_while(|(_, other)| glyph.left - other.left < reach).find(|(_, other)| {
                other.glyph.text() == glyph.glyph.text()
                    && (other.baseline - glyph.baseline).abs() < 2.0 * OVERPRINT_OFFSET * glyph.size
            });
        match twin {
            Some(twin) if index < twin.0 => *twin = (index, glyph),
            Some(_) => {}
            None => kept.push((index, glyph)),
        }
    }
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(_, glyph)| glyph).collect()
}

/// Returns the lines from top to bottom, with those at one height joined.
fn rows<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    // The glyph in the middle is seldom a superscript or an initial.
    let mut lines: Vec<_> =
        lines.iter().filter_map(|line| Some((*line.get(line.len() / 2)?, line))).collect();
    lines.sort_by(|(first, _), (second, _)| {
        first.angle.cmp(&second.angle).then(second.baseline.total_cmp(&first.baseline))
    });
    let mut rows: Vec<(&Placed, Line<'a>)> = Vec::new();
    for (middle, line) in lines {
        match rows.last_mut() {
            Some((top, row))
                if top.angle == middle.angle
                    && top.baseline - middle.baseline
                        < BASELINE_TOLERANCE * top.size.min(middle.size) =>
            {
                row.extend(line);
            }
            _ => rows.push((middle, line.clone())),
        }
    }
    rows.into_iter().map(|(_, row)| arrange(row, Overlap::Sort)).collect()
}

/// A part of a row between two wide gaps.
struct Cell<'a, 'b> {
    glyphs: &'b [&'a Placed],
    /// The room between the cell's neighbours.
    room: Range<f32>,
}

impl Cell<'_, '_> {
    fn is_above(&self, lower: &Self) -> bool {
        let Some((first, second)) = self.glyphs.first().zip(lower.glyphs.first()) else {
            return false;
        };
        let spacing = (first.baseline - second.baseline) / first.size;
        first.angle == second.angle
            && (BASELINE_TOLERANCE..MAX_LINE_SPACING).contains(&spacing)
            && left(self.glyphs) < right(lower.glyphs)
            && left(lower.glyphs) < right(self.glyphs)
            && self.has_room_for(lower)
            && lower.has_room_for(self)
    }

    /// Tells a gutter from a wide space in justified text, which the next line runs through.
    fn has_room_for(&self, other: &Self) -> bool {
        self.room.contains(&left(other.glyphs)) && self.room.contains(&right(other.glyphs))
    }
}

fn cells<'a, 'b>(row: &'b Line<'a>) -> Vec<Cell<'a, 'b>> {
    let mut cells = Vec::new();
    let mut parts = row.chunk_by(|first, second| first.gap_to(second) < COLUMN_GAP).peekable();
    let mut start = f32::NEG_INFINITY;
    while let Some(glyphs) = parts.next() {
        let end = parts.peek().map_or(f32::INFINITY, |next| left(next));
        cells.push(Cell { glyphs, room: start..end });
        start = right(glyphs);
    }
    cells
}

/// Returns the lines of each column or table cell that has more than one, and stands beside another.
fn columns<'a>(rows: &[Line<'a>]) -> Vec<Vec<Line<'a>>> {
    let mut columns: Vec<Vec<Cell<'a, '_>>> = Vec::new();
    for cell in rows.iter().flat_map(cells) {
        let mut latest = columns.iter_mut().rev().take(MAX_CANDIDATES);
        match latest.find(|column| column.last().is_some_and(|last| last.is_above(&cell))) {
            Some(column) => column.push(cell),
            None => columns.push(vec![cell]),
        }
    }
    let has_neighbour =
        |cell: &Cell<'_, '_>| cell.room.start.is_finite() || cell.room.end.is_finite();
    columns.retain(|column| column.len() > 1 && column.iter().any(has_neighbour));
    columns.iter().map(|column| column.iter().map(|cell| cell.glyphs.to_vec()).collect()).collect()
}

fn left(glyphs: &[&Placed]) -> f32 {
    glyphs.first().map_or(0.0, |first| first.left)
}

fn right(glyphs: &[&Placed]) -> f32 {
    glyphs.last().map_or(0.0, |last| last.right)
}
