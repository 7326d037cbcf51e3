//! Points, rectangles and transformations on a page.

/// An x and a y coordinate.
pub(super) type Point = [f32; 2];

/// A rectangle whose sides are parallel to the axes.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    pub(super) left: f32,
    pub(super) bottom: f32,
    pub(super) right: f32,
    pub(super) top: f32,
}

impl Rectangle {
    /// Returns the rectangle between any two opposite corners.
    pub(super) fn with_corners([x1, y1]: Point, [x2, y2]: Point) -> Self {
        Self { left: x1.min(x2), bottom: y1.min(y2), right: x1.max(x2), top: y1.max(y2) }
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            bottom: self.bottom.max(other.bottom),
            right: self.right.min(other.right),
            top: self.top.min(other.top),
        }
    }
}

/// An affine transformation, which the PDF specification writes as `[a b c d e f]`.
#[derive(Clone, Copy)]
pub(super) struct Matrix(pub(super) [f32; 6]);

impl Matrix {
    pub(super) const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    pub(super) fn transform(self, [x, y]: Point) -> Point {
        let [a, b, c, d, e, f] = self.0;
        [a * x + c * y + e, b * x + d * y + f]
    }

    /// Returns the transformation that applies `self` and then `next`.
    pub(super) fn followed_by(self, next: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let [a, b] = next.without_translation().transform([a, b]);
        let [c, d] = next.without_translation().transform([c, d]);
        let [e, f] = next.transform([e, f]);
        Self([a, b, c, d, e, f])
    }

    fn without_translation(self) -> Self {
        let [a, b, c, d, _, _] = self.0;
        Self([a, b, c, d, 0.0, 0.0])
    }
}
