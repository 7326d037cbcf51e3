//! Interprets a page's content, including the form XObjects that the content draws, and reports
//! the marks that are painted.

use std::mem;

use lopdf::{Dictionary, Object};

use super::operations::any_operation;
use super::paint::{Fill, Path};
use super::scope::{Scope, XObject, form_matrix};
use crate::answer::{NoAnswer, Result};
use crate::pdf::geometry::{Matrix, Point};
use crate::pdf::page::Page;
use crate::pdf::stream;

/// The text rendering modes that paint nothing.
const INVISIBLE_TEXT: i64 = 3;
const CLIPPING_TEXT: i64 = 7;

/// The result of one painting operator.
pub(in crate::pdf) enum Mark<'pdf, 'a> {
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
pub(in crate::pdf) fn any_mark<'pdf>(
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

pub(in crate::pdf) fn draws_image(page: &Page<'_>) -> Result<bool> {
    interpret(page, |mark| matches!(mark, Mark::Image))
}

fn interpret<'pdf>(
    page: &Page<'pdf>,
    mut test: impl FnMut(Mark<'pdf, '_>) -> bool,
) -> Result<bool> {
    Interpreter::new(Scope::of(page), GraphicsState::INITIAL, &mut test).run(page.content()?)
}

pub(in crate::pdf) fn for_each_mark<'pdf>(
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
    fill: Fill,
    font: Option<&'pdf Dictionary>,
    is_text_visible: bool,
}

impl GraphicsState<'_> {
    const INITIAL: Self =
        Self { matrix: Matrix::IDENTITY, fill: Fill::Coloured, font: None, is_text_visible: true };
}

/// The interpreter of one content stream. Each method that can paint returns whether a mark has
/// passed `test`.
struct Interpreter<'pdf, 'a> {
    scope: Scope<'pdf>,
    test: &'a mut dyn FnMut(Mark<'pdf, '_>) -> bool,
    state: GraphicsState<'pdf>,
    saved_states: Vec<GraphicsState<'pdf>>,
    path: Path,
}

impl<'pdf, 'a> Interpreter<'pdf, 'a> {
    fn new(
        scope: Scope<'pdf>,
        state: GraphicsState<'pdf>,
        test: &'a mut dyn FnMut(Mark<'pdf, '_>) -> bool,
    ) -> Self {
        Self { scope, test, state, saved_states: Vec::new(), path: Path::default() }
    }

    fn run(mut self, content: Vec<u8>) -> Result<bool> {
        any_operation(content, |operator, operands| {
            Ok(match operator {
                "f" | "F" | "f*" => self.fill_path(),
                "S" | "s" | "B" | "B*" | "b" | "b*" => self.stroke_path(),
                "Tj" | "TJ" | "'" | "\"" => self.show_text(operands),
                "Do" => self.draw_xobject(operands)?,
                "sh" => (self.test)(Mark::Other),
                "BI" => (self.test)(Mark::Image),
                _ => {
                    self.update_state(operator, operands);
                    false
                }
            })
        })
    }

    /// Applies an operator that paints nothing.
    fn update_state(&mut self, operator: &str, operands: &[Object]) {
        let Self { scope, state, saved_states, path, .. } = self;
        match (operator, operands) {
            ("q", _) => saved_states.push(*state),
            ("Q", _) => *state = saved_states.pop().unwrap_or(*state),
            ("cm", _) => {
                if let Some(numbers) = scope.pdf.numbers(operands) {
                    state.matrix = Matrix(numbers).followed_by(state.matrix);
                }
            }
            ("gs", [.., name]) => {
                if let Some(Object::Dictionary(parameters)) = scope.resource(b"ExtGState", name) {
                    state.font = scope.pdf.first_dictionary_in(parameters, b"Font").or(state.font);
                }
            }

            ("m" | "l", _) => path.add_point(scope.pdf, state.matrix, operands),
            ("re", _) => path.add_rectangle(scope.pdf, state.matrix, operands),
            ("c" | "v" | "y", _) => path.has_curve = true,
            ("n", _) => *path = Path::default(),

            ("g" | "rg" | "k", _) => state.fill = Fill::of(operands),
            ("cs", [.., name]) => state.fill = Fill::in_space(scope, name),
            ("sc" | "scn", _) if state.fill != Fill::Unknown => state.fill = Fill::of(operands),

            ("Tf", [.., name, _size]) => state.font = scope.font(name),
            ("Tr", [Object::Integer(INVISIBLE_TEXT | CLIPPING_TEXT)]) => {
                state.is_text_visible = false;
            }
            ("Tr", _) => state.is_text_visible = true,
            _ => {}
        }
    }

    fn fill_path(&mut self) -> bool {
        let path = mem::take(&mut self.path);
        if self.state.fill == Fill::White && !path.has_curve {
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

    fn draw_xobject(&mut self, operands: &[Object]) -> Result<bool> {
        let pdf = self.scope.pdf;
        let form = match operands.last().and_then(|name| self.scope.xobject(name)) {
            Some(XObject::Form(form)) if pdf.name(&form.dict, b"Subtype") != b"PS" => form,
            Some(XObject::Form(_postscript)) => return Ok((self.test)(Mark::Other)),
            Some(XObject::Image) => return Ok((self.test)(Mark::Image)),
            None => return Ok((self.test)(Mark::Undefined)),
        };
        let Some(scope) = self.scope.inside(form)? else { return Ok((self.test)(Mark::Undefined)) };
        let matrix = form_matrix(pdf, form).followed_by(self.state.matrix);
        let state = GraphicsState { matrix, ..self.state };
        Interpreter::new(scope, state, self.test).run(stream::decompress(form)?)
    }
}
