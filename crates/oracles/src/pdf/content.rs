//! Interprets a page's content, including the form XObjects that the content draws, and reports
//! the marks that are painted.

use std::{mem, ptr};

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Object, Stream};

use super::document::Pdf;
use super::geometry::{Matrix, Point};
use super::page::Page;
use super::stream;
use crate::answer::{NoAnswer, Result};

const MAX_FORM_DEPTH: usize = 32;
/// How far a colour's component may be from pure white, and still count as white.
const WHITE_TOLERANCE: f32 = 0.002;

/// An operator that is put after the content. `lopdf` stops without an error at what it cannot
/// parse, so only this operator shows that everything was read.
const END_OF_CONTENT: &str = "EndOfContent";

/// The text rendering modes that paint nothing.
const INVISIBLE_TEXT: i64 = 3;
const CLIPPING_TEXT: i64 = 7;

/// The result of one painting operator.
pub(super) enum Mark<'pdf, 'a> {
    Text {
        font: &'pdf Dictionary,
        /// The character codes, whose meaning depends on the font.
        codes: &'a [u8],
        is_visible: bool,
    },
    /// A path of straight lines that is filled with white.
    WhiteFill {
        /// The path's corners, in the page's coordinates.
        corners: &'a [Point],
    },
    Image,
    /// An operator that needs a font or an XObject which the page does not have, or a form that
    /// draws itself.
    Undefined,
    Other,
}

/// Returns whether any mark on a page passes `test`. The content after such a mark is not read, so
/// damage there is no error.
pub(super) fn any_mark<'pdf>(
    page: &Page<'pdf>,
    mut test: impl FnMut(Mark<'pdf, '_>) -> bool,
) -> Result<bool> {
    let mut has_undefined_mark = false;
    let is_found = interpret(page, |mark| {
        has_undefined_mark |= matches!(mark, Mark::Undefined);
        test(mark)
    })?;
    // Readers differ in what they paint for an undefined resource.
    if !is_found && has_undefined_mark {
        return Err(NoAnswer::Damaged);
    }
    Ok(is_found)
}

pub(super) fn draws_image(page: &Page<'_>) -> Result<bool> {
    interpret(page, |mark| matches!(mark, Mark::Image))
}

fn interpret<'pdf>(
    page: &Page<'pdf>,
    mut test: impl FnMut(Mark<'pdf, '_>) -> bool,
) -> Result<bool> {
    let interpreter = Interpreter {
        pdf: page.pdf,
        resources: page.resources(),
        test: &mut test,
        open_forms: Vec::new(),
        state: GraphicsState::INITIAL,
        saved_states: Vec::new(),
        path: Path::default(),
    };
    interpreter.run(page.content()?)
}

pub(super) fn for_each_mark<'pdf>(
    page: &Page<'pdf>,
    mut visit: impl FnMut(Mark<'pdf, '_>),
) -> Result<()> {
    any_mark(page, |mark| {
        visit(mark);
        false
    })?;
    Ok(())
}

/// The part of the graphics state that matters to the oracles.
#[derive(Clone, Copy)]
struct GraphicsState<'pdf> {
    matrix: Matrix,
    /// Whether fill colours are given as grey, RGB or CMYK components. In any other colour space,
    /// the components do not show whether a colour is white.
    has_plain_colour_space: bool,
    is_fill_white: bool,
    font: Option<&'pdf Dictionary>,
    is_text_visible: bool,
}

impl GraphicsState<'_> {
    const INITIAL: Self = Self {
        matrix: Matrix::IDENTITY,
        has_plain_colour_space: true,
        is_fill_white: false,
        font: None,
        is_text_visible: true,
    };
}

/// The path that is being built, and has not been painted yet.
#[derive(Default)]
struct Path {
    corners: Vec<Point>,
    has_curve: bool,
}

/// The interpreter of one content stream. Each method that can paint returns whether a mark has
/// passed `test`.
struct Interpreter<'pdf, 'a> {
    pdf: &'pdf Pdf,
    resources: Option<&'pdf Dictionary>,
    test: &'a mut dyn FnMut(Mark<'pdf, '_>) -> bool,
    /// The forms that are being drawn, from the outermost in.
    open_forms: Vec<&'pdf Stream>,
    state: GraphicsState<'pdf>,
    saved_states: Vec<GraphicsState<'pdf>>,
    path: Path,
}

impl<'pdf> Interpreter<'pdf, '_> {
    fn run(mut self, mut content: Vec<u8>) -> Result<bool> {
        content.push(b'\n');
        content.extend(END_OF_CONTENT.bytes());
        let mut has_reached_end = false;
        for operation in Content::decode_iter(&content) {
            let Operation { operator, operands } = operation?;
            has_reached_end = operator == END_OF_CONTENT;
            let is_found = match operator.as_str() {
                "f" | "F" | "f*" => self.fill_path(),
                "S" | "s" | "B" | "B*" | "b" | "b*" => self.stroke_path(),
                "Tj" | "TJ" | "'" | "\"" => self.show_text(&operands),
                "Do" => self.draw_xobject(&operands)?,
                "sh" => (self.test)(Mark::Other),
                "BI" => (self.test)(Mark::Image),
                _ => {
                    self.update_state(&operator, &operands);
                    false
                }
            };
            if is_found {
                return Ok(true);
            }
        }
        if has_reached_end {
            return Ok(false);
        }
        // A comment between two operands is valid, but stops the parser too.
        if content.contains(&b'%') {
            return Err(NoAnswer::Unsupported("all of a page's content"));
        }
        Err(NoAnswer::Damaged)
    }

    /// Applies an operator that paints nothing.
    fn update_state(&mut self, operator: &str, operands: &[Object]) {
        match operator {
            "q" => self.saved_states.push(self.state),
            "Q" => self.restore_state(),
            "cm" => self.concatenate_matrix(operands),
            "gs" => self.apply_state_parameters(operands),

            "m" | "l" => self.add_point(operands),
            "re" => self.add_rectangle(operands),
            "c" | "v" | "y" => self.path.has_curve = true,
            "n" => self.path = Path::default(),

            "g" | "rg" | "k" => {
                self.state.has_plain_colour_space = true;
                self.set_fill_colour(operands);
            }
            "cs" => self.set_fill_colour_space(operands),
            "sc" | "scn" => self.set_fill_colour(operands),

            "Tf" => self.set_font(operands),
            "Tr" => self.set_text_rendering_mode(operands),
            _ => {}
        }
    }

    /// Returns the resource that the first operand names.
    fn resource(&self, category: &[u8], operands: &[Object]) -> Option<&'pdf Object> {
        let resources_by_name = self.pdf.dictionary(self.resources?, category)?;
        self.pdf.get(resources_by_name, operands.first()?.as_name().ok()?)
    }

    fn restore_state(&mut self) {
        if let Some(saved) = self.saved_states.pop() {
            self.state = saved;
        }
    }

    fn concatenate_matrix(&mut self, operands: &[Object]) {
        if let Some(numbers) = self.pdf.numbers(operands) {
            self.state.matrix = Matrix(numbers).followed_by(self.state.matrix);
        }
    }

    /// Applies a dictionary of graphics state parameters, of which only the font matters here.
    fn apply_state_parameters(&mut self, operands: &[Object]) {
        if let Some(Object::Dictionary(parameters)) = self.resource(b"ExtGState", operands)
            && let Some(font) = self.pdf.first_dictionary_in(parameters, b"Font")
        {
            self.state.font = Some(font);
        }
    }

    fn add_point(&mut self, operands: &[Object]) {
        if let Some(point) = self.pdf.numbers(operands) {
            self.path.corners.push(self.state.matrix.transform(point));
        }
    }

    fn add_rectangle(&mut self, operands: &[Object]) {
        let Some([x, y, width, height]) = self.pdf.numbers(operands) else { return };
        for corner in [[x, y], [x + width, y], [x + width, y + height], [x, y + height]] {
            self.path.corners.push(self.state.matrix.transform(corner));
        }
    }

    fn set_fill_colour_space(&mut self, operands: &[Object]) {
        // The operand names either a resource or one of the standard colour spaces.
        let space = self.resource(b"ColorSpace", operands).or(operands.first());
        self.state.has_plain_colour_space = space.is_some_and(is_plain_colour_space);
        self.state.is_fill_white = false;
    }

    fn set_fill_colour(&mut self, components: &[Object]) {
        self.state.is_fill_white = self.state.has_plain_colour_space && is_white(components);
    }

    fn set_font(&mut self, operands: &[Object]) {
        self.state.font = self.resource(b"Font", operands).and_then(|font| font.as_dict().ok());
    }

    fn set_text_rendering_mode(&mut self, operands: &[Object]) {
        self.state.is_text_visible =
            !matches!(operands, [Object::Integer(INVISIBLE_TEXT | CLIPPING_TEXT)]);
    }

    fn fill_path(&mut self) -> bool {
        let path = mem::take(&mut self.path);
        if self.state.is_fill_white && !path.has_curve {
            (self.test)(Mark::WhiteFill { corners: &path.corners })
        } else {
            (self.test)(Mark::Other)
        }
    }

    fn stroke_path(&mut self) -> bool {
        self.path = Path::default();
        (self.test)(Mark::Other)
    }

    fn show_text(&mut self, operands: &[Object]) -> bool {
        // `TJ` takes an array of strings and spacings. The other operators take a string directly.
        let pieces = if let [Object::Array(pieces)] = operands { pieces } else { operands };
        for piece in pieces {
            if let Object::String(codes, _) = piece
                && !codes.is_empty()
            {
                let Some(font) = self.state.font else { return (self.test)(Mark::Undefined) };
                let mark = Mark::Text { font, codes, is_visible: self.state.is_text_visible };
                if (self.test)(mark) {
                    return true;
                }
            }
        }
        false
    }

    /// Draws an external object: an image, or a form, which is a content stream of its own.
    fn draw_xobject(&mut self, operands: &[Object]) -> Result<bool> {
        let Some(xobject) = self.resource(b"XObject", operands) else {
            return Ok((self.test)(Mark::Undefined));
        };
        let xobject = xobject.as_stream()?;
        match self.pdf.name(&xobject.dict, b"Subtype") {
            b"Form" => {}
            b"Image" => return Ok((self.test)(Mark::Image)),
            _ => return Ok((self.test)(Mark::Other)),
        }
        if self.open_forms.iter().any(|open| ptr::eq(*open, xobject)) {
            return Ok((self.test)(Mark::Undefined));
        }
        if self.open_forms.len() >= MAX_FORM_DEPTH {
            return Err(NoAnswer::LimitExceeded);
        }
        let mut form = Interpreter {
            pdf: self.pdf,
            resources: self.pdf.dictionary(&xobject.dict, b"Resources").or(self.resources),
            test: self.test,
            open_forms: [&self.open_forms[..], &[xobject]].concat(),
            state: self.state,
            saved_states: Vec::new(),
            path: Path::default(),
        };
        if let Some(matrix) = self.pdf.array(&xobject.dict, b"Matrix") {
            form.concatenate_matrix(matrix);
        }
        form.run(stream::decompress(xobject)?)
    }
}

fn is_plain_colour_space(space: &Object) -> bool {
    // A colour space is the name of a family, or an array that starts with such a name.
    let family = space.as_array().ok().and_then(|parts| parts.first()).unwrap_or(space);
    matches!(
        family.as_name(),
        Ok(b"DeviceGray" | b"DeviceRGB" | b"DeviceCMYK" | b"CalGray" | b"CalRGB" | b"ICCBased")
    )
}

fn is_white(components: &[Object]) -> bool {
    // Four components are CMYK, where white has no ink. In grey and RGB, white has full intensity.
    let white = if components.len() == 4 { 0.0 } else { 1.0 };
    let is_near_white = |component: &Object| {
        component.as_float().is_ok_and(|value| (value - white).abs() < WHITE_TOLERANCE)
    };
    !components.is_empty() && components.iter().all(is_near_white)
}
