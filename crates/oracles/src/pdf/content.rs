//! Follows a page's content, through its form XObjects, and reports what it paints.

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Object, Stream};
use stockade_oracle_sdk::Result;

use super::document::{Page, Pdf, decoded};
use crate::within_scope;

/// A form that draws itself would otherwise never end.
const DEEPEST_FORM: usize = 32;

type Point = [f32; 2];
type Matrix = [f32; 6];

pub(super) enum Mark<'pdf, 'a> {
    Text {
        font: &'pdf Dictionary,
        codes: &'a [u8],
        is_visible: bool,
    },
    /// With the corners of its path on the page, if it has no curve.
    WhiteFill {
        corners: &'a [Point],
    },
    Other,
}

#[derive(Clone, Copy)]
struct State<'pdf> {
    matrix: Matrix,
    /// False in a colour space whose values are not plain grey, RGB or CMYK.
    has_plain_colours: bool,
    fills_white: bool,
    font: Option<&'pdf Dictionary>,
    shows_text: bool,
}

struct Walk<'pdf, 'a> {
    pdf: &'pdf Pdf,
    found: &'a mut dyn FnMut(Mark<'pdf, '_>) -> Result<()>,
    depth: usize,
}

pub(super) fn walk<'pdf>(
    page: &Page<'pdf>,
    found: &mut dyn FnMut(Mark<'pdf, '_>) -> Result<()>,
) -> Result<()> {
    let resources = page.inherited(b"Resources").and_then(|resources| resources.as_dict().ok());
    let matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    let state =
        State { matrix, has_plain_colours: true, fills_white: false, font: None, shows_text: true };
    Walk { pdf: page.pdf, found, depth: 0 }.content(&page.content()?, resources, state)
}

impl<'pdf> Walk<'pdf, '_> {
    fn content(
        &mut self,
        bytes: &[u8],
        resources: Option<&'pdf Dictionary>,
        mut state: State<'pdf>,
    ) -> Result<()> {
        let (pdf, mut saved, mut path, mut is_curved) = (self.pdf, Vec::new(), Vec::new(), false);
        for operation in Content::decode_iter(bytes) {
            let Operation { operator, operands } = operation?;
            let resource = |kind: &[u8]| {
                pdf.get(pdf.dictionary(resources?, kind)?, operands.first()?.as_name().ok()?)
            };
            let place = |point| transform(point, state.matrix);
            match operator.as_str() {
                "q" => saved.push(state),
                "Q" => state = saved.pop().unwrap_or(state),
                "cm" => {
                    state.matrix = pdf
                        .numbers(&operands)
                        .map_or(state.matrix, |m| concatenate(m, state.matrix))
                }
                "m" | "l" => path.extend(pdf.numbers(&operands).map(place)),
                "re" => path.extend(pdf.numbers(&operands).into_iter().flat_map(
                    |[x, y, width, height]| {
                        [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
                            .map(place)
                    },
                )),
                "c" | "v" | "y" => is_curved = true,
                "f" | "F" | "f*" | "S" | "s" | "B" | "B*" | "b" | "b*" | "n" => {
                    let (corners, has_curve) =
                        (std::mem::take(&mut path), std::mem::take(&mut is_curved));
                    match operator.as_str() {
                        "n" => {}
                        "f" | "F" | "f*" if state.fills_white && !has_curve => {
                            (self.found)(Mark::WhiteFill { corners: &corners })?
                        }
                        _ => (self.found)(Mark::Other)?,
                    }
                }
                "g" | "rg" | "k" => {
                    (state.has_plain_colours, state.fills_white) = (true, is_white(&operands))
                }
                "cs" => {
                    let space = resource(b"ColorSpace").or(operands.first());
                    (state.has_plain_colours, state.fills_white) =
                        (space.is_some_and(is_plain_space), false);
                }
                "sc" | "scn" => state.fills_white = state.has_plain_colours && is_white(&operands),
                "Tf" => state.font = resource(b"Font").and_then(|font| font.as_dict().ok()),
                "gs" => {
                    let font = resource(b"ExtGState")
                        .and_then(|all| pdf.get(all.as_dict().ok()?, b"Font"));
                    let font =
                        font.and_then(|pair| pdf.resolve(pair.as_array().ok()?.first()?).ok());
                    state.font = font.and_then(|font| font.as_dict().ok()).or(state.font);
                }
                "Tr" => state.shows_text = !matches!(operands[..], [Object::Integer(3 | 7)]),
                "Tj" | "TJ" | "'" | "\"" => self.text(&operands, state)?,
                "sh" | "BI" => (self.found)(Mark::Other)?,
                "Do" => self.object(
                    resource(b"XObject").ok_or("a lost object")?.as_stream()?,
                    resources,
                    state,
                )?,
                _ => {}
            }
        }
        Ok(())
    }

    fn text(&mut self, operands: &[Object], state: State<'pdf>) -> Result<()> {
        let pieces = if let [Object::Array(pieces)] = operands { pieces } else { operands };
        for piece in pieces {
            if let Object::String(codes, _) = piece
                && !codes.is_empty()
            {
                let font = state.font.ok_or("text without a font")?;
                (self.found)(Mark::Text { font, codes, is_visible: state.shows_text })?;
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        object: &'pdf Stream,
        outer: Option<&'pdf Dictionary>,
        mut state: State<'pdf>,
    ) -> Result<()> {
        let pdf = self.pdf;
        if pdf.name(&object.dict, b"Subtype") != b"Form" {
            return (self.found)(Mark::Other);
        }
        within_scope(self.depth < DEEPEST_FORM)?;
        let own = pdf
            .get(&object.dict, b"Matrix")
            .and_then(|matrix| pdf.numbers(matrix.as_array().ok()?));
        state.matrix = own.map_or(state.matrix, |own| concatenate(own, state.matrix));
        let resources = pdf.dictionary(&object.dict, b"Resources").or(outer);
        Walk { pdf, found: self.found, depth: self.depth + 1 }.content(
            &decoded(object)?,
            resources,
            state,
        )
    }
}

fn is_plain_space(space: &Object) -> bool {
    let family = space.as_array().ok().and_then(|parts| parts.first()).unwrap_or(space);
    matches!(
        family.as_name(),
        Ok(b"DeviceGray" | b"DeviceRGB" | b"DeviceCMYK" | b"CalGray" | b"CalRGB" | b"ICCBased")
    )
}

/// Four values are inks, and fewer are light.
fn is_white(values: &[Object]) -> bool {
    let white = if values.len() == 4 { 0.0 } else { 1.0 };
    !values.is_empty()
        && values
            .iter()
            .all(|value| value.as_float().is_ok_and(|value| (value - white).abs() < 0.002))
}

fn transform([x, y]: Point, [a, b, c, d, e, f]: Matrix) -> Point {
    [a * x + c * y + e, b * x + d * y + f]
}

fn concatenate([a, b, c, d, e, f]: Matrix, then: Matrix) -> Matrix {
    let linear = [then[0], then[1], then[2], then[3], 0.0, 0.0];
    let ([a, b], [c, d], [e, f]) =
        (transform([a, b], linear), transform([c, d], linear), transform([e, f], then));
    [a, b, c, d, e, f]
}
