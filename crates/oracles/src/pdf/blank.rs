//! Decides whether a page is blank.

use super::content::{Mark, any_mark};
use super::geometry::{Point, Rectangle};
use super::page::Page;
use super::text::{DoubtfulGlyphs, Fonts};
use crate::answer::Result;

/// How far a fill may stop short of the page's edge, since producers round the size of a page.
const EDGE_TOLERANCE_POINTS: f32 = 1.0;
/// A rectangle's path has four corners, and may repeat the first corner at its end.
const MAX_RECTANGLE_CORNERS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Low,
    High,
}

pub(super) fn is_blank(page: &Page<'_>) -> Result<bool> {
    let visible_area = page.visible_area()?;
    let mut fonts = Fonts::new(page.pdf, DoubtfulGlyphs::Skip);
    let is_painted = any_mark(page, |mark| match mark {
        Mark::Text { font, codes, is_visible } => is_visible && !fonts.are_spaces(font, codes),
        Mark::WhiteFill { corners } => !is_rectangle_around(corners, visible_area),
        Mark::Undefined => false,
        Mark::Image | Mark::Other => true,
    })?;
    Ok(!is_painted)
}

/// Returns whether a path is one upright rectangle around the whole area: each corner of the path
/// is at or beyond a corner of the area, and the path reaches all four.
fn is_rectangle_around(corners: &[Point], area: Rectangle) -> bool {
    if corners.len() > MAX_RECTANGLE_CORNERS {
        return false;
    }
    let mut reached_corners = Vec::new();
    for &[x, y] in corners {
        let Some(x_edge) = edge_reached(x, area.left, area.right) else { return false };
        let Some(y_edge) = edge_reached(y, area.bottom, area.top) else { return false };
        if !reached_corners.contains(&(x_edge, y_edge)) {
            reached_corners.push((x_edge, y_edge));
        }
    }
    reached_corners.len() == 4
}

/// Returns the edge that a coordinate is at or beyond, or `None` between the two edges.
fn edge_reached(coordinate: f32, low: f32, high: f32) -> Option<Edge> {
    if coordinate <= low + EDGE_TOLERANCE_POINTS {
        Some(Edge::Low)
    } else if coordinate >= high - EDGE_TOLERANCE_POINTS {
        Some(Edge::High)
    } else {
        None
    }
}
