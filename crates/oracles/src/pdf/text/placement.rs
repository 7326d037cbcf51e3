//! Works out where on the page a glyph is shown.

use std::rc::Rc;

use lopdf::Dictionary;

use super::font::Font;
use super::glyph::{Glyph, Placed};
use crate::pdf::geometry::Matrix;

/// The part of the graphics state that places glyphs.
#[derive(Clone, Copy)]
pub(super) struct State<'pdf> {
    pub(super) matrix: Matrix,
    pub(super) font: Option<&'pdf Dictionary>,
    pub(super) font_size: f32,
    pub(super) character_spacing: f32,
    pub(super) word_spacing: f32,
    pub(super) horizontal_scale: f32,
    pub(super) leading: f32,
    pub(super) rise: f32,
}

impl State<'_> {
    pub(super) const INITIAL: Self = Self {
        matrix: Matrix::IDENTITY,
        font: None,
        font_size: 1.0,
        character_spacing: 0.0,
        word_spacing: 0.0,
        horizontal_scale: 1.0,
        leading: 0.0,
        rise: 0.0,
    };
}

/// The line on which one operator shows its glyphs, in the coordinates of [`Placed`].
pub(super) struct Baseline {
    angle: i16,
    start: f32,
    baseline: f32,
    size: f32,
    /// The distance on the page for an advance of 1.
    scale: f32,
}

impl Baseline {
    pub(super) fn new(font: &Font<'_>, state: &State<'_>, text_matrix: Matrix) -> Self {
        let matrix = text_matrix.followed_by(state.matrix);
        let Matrix([a, b, c, d, ..]) = matrix;
        let (step, sign) = if font.is_vertical() {
            ([c, d], -state.font_size.signum())
        } else {
            ([a, b].map(|part| part * state.horizontal_scale), state.font_size.signum())
        };
        let mut degrees = (step[1] * sign).atan2(step[0] * sign).to_degrees().round();
        if degrees.abs() == 180.0 {
            // OCR programs mirror the glyphs of right-to-left words, on a line that is upright.
            degrees = if d * sign > 0.0 { 0.0 } else { 180.0 };
        }
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let [x, y] = matrix.transform([0.0, state.rise]);
        Self {
            angle: degrees as i16,
            start: x * cosine + y * sine,
            baseline: y * cosine - x * sine,
            size: (c.hypot(d) * state.font_size * font.em()).abs().max(f32::EPSILON),
            scale: step[0] * cosine + step[1] * sine,
        }
    }

    pub(super) fn place(&self, glyph: Rc<Glyph>, from: f32, to: f32) -> Placed {
        let from = self.start + from * self.scale;
        let to = self.start + to * self.scale;
        let (left, right) = if from <= to { (from, to) } else { (to, from) };
        Placed { glyph, angle: self.angle, left, right, baseline: self.baseline, size: self.size }
    }
}
