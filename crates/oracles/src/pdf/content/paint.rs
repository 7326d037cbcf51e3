//! Follows the operators that build a path and choose its colour, to recognise a white fill.

use lopdf::Object;

use super::scope::Scope;
use crate::pdf::document::Pdf;
use crate::pdf::geometry::{Matrix, Point};

/// How far a colour's component may be from pure white, and still count as white.
const WHITE_TOLERANCE: f32 = 0.002;

/// The path that is being built, and has not been painted yet.
#[derive(Default)]
pub(super) struct Path {
    pub(super) corners: Vec<Point>,
    pub(super) has_curve: bool,
}

impl Path {
    pub(super) fn add_point(&mut self, pdf: &Pdf, matrix: Matrix, operands: &[Object]) {
        self.corners.extend(pdf.numbers(operands).map(|point| matrix.transform(point)));
    }

    pub(super) fn add_rectangle(&mut self, pdf: &Pdf, matrix: Matrix, operands: &[Object]) {
        let Some([x, y, width, height]) = pdf.numbers(operands) else { return };
        let corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
        self.corners.extend(corners.map(|corner| matrix.transform(corner)));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fill {
    White,
    Coloured,
    /// The colour space is not grey, RGB or CMYK, so components do not show what is white.
    Unknown,
}

impl Fill {
    /// Returns the fill that a colour space starts with.
    pub(super) fn in_space(scope: &Scope<'_>, name: &Object) -> Self {
        // The name is that of a resource, or of one of the standard colour spaces.
        let space = scope.resource(b"ColorSpace", name).unwrap_or(name);
        // A colour space is the name of a family, or an array that starts with such a name.
        let family = space.as_array().ok().and_then(|parts| parts.first()).unwrap_or(space);
        match family.as_name().unwrap_or_default() {
            b"DeviceGray" | b"DeviceRGB" | b"DeviceCMYK" | b"CalGray" | b"CalRGB" | b"ICCBased" => {
                Self::Coloured
            }
            _ => Self::Unknown,
        }
    }

    /// Returns the fill for components in grey, RGB or CMYK.
    pub(super) fn of(components: &[Object]) -> Self {
        // Four components are CMYK, where white has no ink. Otherwise white has full intensity.
        let white = if components.len() == 4 { 0.0 } else { 1.0 };
        let is_near_white = |component: &Object| {
            component.as_float().is_ok_and(|value| (value - white).abs() < WHITE_TOLERANCE)
        };
        let is_white = !components.is_empty() && components.iter().all(is_near_white);
        if is_white { Self::White } else { Self::Coloured }
    }
}
