//! Follows the text operators of a page, and collects the glyphs that they place.

use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use lopdf::{Object, Stream};

use super::annotations::{self, text_string};
use super::font::Fonts;
use super::glyph::Role;
use super::page_text::PageText;
use super::placement::{Baseline, State};
use crate::answer::{NoAnswer, Result};
use crate::pdf::content::{Scope, XObject, any_operation, form_matrix};
use crate::pdf::geometry::Matrix;
use crate::pdf::page::Page;
use crate::pdf::stream;

const MAX_GLYPHS_ON_A_PAGE: usize = 2_000_000;
/// The limit on saved graphics states, and on open sequences of marked content.
const MAX_NESTING: usize = 100_000;

pub(super) fn read_page<'pdf>(page: &Page<'pdf>, fonts: &mut Fonts<'pdf>) -> PageText {
    let mut canvas = Canvas { fonts, text: PageText::default(), drawn_once: HashSet::new() };
    let checked = page.pdf.unless_object_is_lost(|| {
        canvas.draw_page(page);
        Ok(true)
    });
    canvas.text.note(checked.map(drop));
    canvas.text
}

/// What all the content streams of a page share.
struct Canvas<'pdf, 'a> {
    fonts: &'a mut Fonts<'pdf>,
    text: PageText,
    /// The addresses of the streams that need not be drawn again: patterns, masks, and forms
    /// without text.
    drawn_once: HashSet<*const Stream>,
}

impl<'pdf> Canvas<'pdf, '_> {
    fn draw_page(&mut self, page: &Page<'pdf>) {
        let scope = Scope::of(page);
        let drawn = page.content().and_then(|content| self.run(content, &scope, State::INITIAL));
        self.text.note(drawn);

        for annotation in annotations::shown_on(page) {
            let drawn = annotation.and_then(|annotation| {
                self.text.values.extend(annotation.values);
                let Some((form, matrix)) = annotation.appearance else { return Ok(()) };
                let scope = scope.with_resources(annotation.resources);
                self.draw_form(form, &scope, State { matrix, ..State::INITIAL })
            });
            self.text.note(drawn);
        }
    }

    fn run(&mut self, content: Vec<u8>, scope: &Scope<'pdf>, state: State<'pdf>) -> Result<()> {
        let mut interpreter = Interpreter {
            canvas: self,
            scope,
            state,
            saved_states: Vec::new(),
            text_matrix: Matrix::IDENTITY,
            line_matrix: Matrix::IDENTITY,
            marked_content: Vec::new(),
        };
        any_operation(content, |operator, operands| {
            match interpreter.apply(operator, operands) {
                Err(NoAnswer::LimitExceeded) => return Err(NoAnswer::LimitExceeded),
                applied => interpreter.canvas.text.note(applied),
            }
            Ok(false)
        })?;
        Ok(())
    }

    fn draw_form(
        &mut self,
        form: &'pdf Stream,
        outer: &Scope<'pdf>,
        mut state: State<'pdf>,
    ) -> Result<()> {
        let address = ptr::from_ref(form);
        if self.drawn_once.contains(&address) {
            return Ok(());
        }
        // A form that draws itself adds no other text by doing so.
        let Some(scope) = outer.inside(form)? else { return Ok(()) };
        state.matrix = form_matrix(scope.pdf, form).followed_by(state.matrix);
        let glyphs_before = self.text.glyphs.len();
        let drawn = self.run(stream::decompress(form)?, &scope, state);
        if self.text.glyphs.len() == glyphs_before {
            self.drawn_once.insert(address);
        }
        drawn
    }
}

/// The `ActualText` of marked content, which replaces the glyphs that the content draws.
struct Replacement {
    text: String,
    first_glyph: usize,
}

/// The interpreter of one content stream.
struct Interpreter<'pdf, 'a, 'b> {
    canvas: &'a mut Canvas<'pdf, 'b>,
    scope: &'a Scope<'pdf>,
    state: State<'pdf>,
    saved_states: Vec<State<'pdf>>,
    text_matrix: Matrix,
    line_matrix: Matrix,
    marked_content: Vec<Option<Replacement>>,
}

impl<'pdf> Interpreter<'pdf, '_, '_> {
    fn apply(&mut self, operator: &str, operands: &[Object]) -> Result<()> {
        match (operator, operands) {
            ("Tj" | "TJ", [.., Object::Array(pieces)]) => return self.show(pieces),
            ("Tj" | "TJ", _) => return self.show(operands),
            ("'" | "\"", [spacings @ .., string]) => {
                if let Some([word, character]) = self.scope.pdf.numbers(spacings) {
                    self.state.word_spacing = word;
                    self.state.character_spacing = character;
                }
                self.start_line(0.0, -self.state.leading);
                return self.show(std::slice::from_ref(string));
            }
            ("Do", [.., name]) => return self.draw_xobject(name),
            ("scn" | "SCN", [.., name @ Object::Name(_)]) => {
                return self.draw_once(self.scope.resource(b"Pattern", name));
            }
            ("gs", [.., name]) => return self.apply_state_parameters(name),
            ("Tf", [.., name, size]) => self.set_font(self.scope.resource(b"Font", name), size),
            ("q", _) => self.saved_states.push(self.state),
            ("Q", _) => self.state = self.saved_states.pop().unwrap_or(self.state),
            ("BT", _) => self.set_line_matrix(Matrix::IDENTITY),
            ("T*", _) => self.start_line(0.0, -self.state.leading),
            ("BMC" | "BDC", _) => self.begin_marked_content(operands),
            ("EMC", _) => self.end_marked_content(),
            ("cm" | "Tm" | "Td" | "TD" | "Tc" | "Tw" | "Tz" | "TL" | "Ts", _) => {
                self.apply_numbers(operator, operands);
            }
            _ => {}
        }
        if self.saved_states.len() + self.marked_content.len() > MAX_NESTING {
            return Err(NoAnswer::LimitExceeded);
        }
        Ok(())
    }

    fn apply_numbers(&mut self, operator: &str, operands: &[Object]) {
        let numbers: Vec<_> = operands.iter().filter_map(|number| number.as_float().ok()).collect();
        match (operator, &numbers[..]) {
            ("cm", &[a, b, c, d, e, f]) => {
                self.state.matrix = Matrix([a, b, c, d, e, f]).followed_by(self.state.matrix);
            }
            ("Tm", &[a, b, c, d, e, f]) => self.set_line_matrix(Matrix([a, b, c, d, e, f])),
            ("Td", &[x, y]) => self.start_line(x, y),
            ("TD", &[x, y]) => {
                self.state.leading = -y;
                self.start_line(x, y);
            }
            ("Tc", &[spacing]) => self.state.character_spacing = spacing,
            ("Tw", &[spacing]) => self.state.word_spacing = spacing,
            ("Tz", &[percent]) => self.state.horizontal_scale = percent / 100.0,
            ("TL", &[leading]) => self.state.leading = leading,
            ("Ts", &[rise]) => self.state.rise = rise,
            _ => {}
        }
    }

    fn set_font(&mut self, font: Option<&'pdf Object>, size: &Object) {
        self.state.font = font.and_then(|font| font.as_dict().ok());
        self.state.font_size = size.as_float().unwrap_or(1.0);
    }

    fn set_line_matrix(&mut self, matrix: Matrix) {
        self.line_matrix = matrix;
        self.text_matrix = matrix;
    }

    fn start_line(&mut self, x: f32, y: f32) {
        self.set_line_matrix(moved(self.line_matrix, x, y));
    }

    fn apply_state_parameters(&mut self, name: &Object) -> Result<()> {
        let pdf = self.scope.pdf;
        let Some(Object::Dictionary(parameters)) = self.scope.resource(b"ExtGState", name) else {
            return Ok(());
        };
        if let Some([font, size]) = pdf.array(parameters, b"Font") {
            self.set_font(pdf.resolve(font).ok(), size);
        }
        self.draw_once(pdf.dictionary(parameters, b"SMask").and_then(|mask| pdf.get(mask, b"G")))
    }

    fn draw_xobject(&mut self, name: &Object) -> Result<()> {
        match self.scope.xobject(name).ok_or(NoAnswer::Damaged)? {
            XObject::Image => Ok(()),
            XObject::Form(form) => self.canvas.draw_form(form, self.scope, self.state),
        }
    }

    /// Draws the content of a tiling pattern or a soft mask, through which text can show too.
    fn draw_once(&mut self, content: Option<&'pdf Object>) -> Result<()> {
        let Some(Object::Stream(content)) = content else { return Ok(()) };
        let drawn = self.canvas.draw_form(content, self.scope, self.state);
        self.canvas.drawn_once.insert(content);
        drawn
    }

    fn begin_marked_content(&mut self, operands: &[Object]) {
        let properties = match operands {
            [_, name @ Object::Name(_)] => self.scope.resource(b"Properties", name),
            _ => operands.get(1),
        };
        let properties = properties.and_then(|properties| properties.as_dict().ok());
        let text = properties.and_then(|found| self.scope.pdf.get(found, b"ActualText"));
        let text = text.and_then(|text| text_string(text).ok());
        let first_glyph = self.canvas.text.glyphs.len();
        self.marked_content.push(text.map(|text| Replacement { text, first_glyph }));
    }

    fn end_marked_content(&mut self) {
        let Some(Some(replacement)) = self.marked_content.pop() else { return };
        self.canvas.text.replace_glyphs(replacement.first_glyph, replacement.text);
    }

    /// Shows strings, between which a number moves the position back by thousandths of the size.
    fn show(&mut self, pieces: &[Object]) -> Result<()> {
        let is_empty = |piece: &Object| piece.as_str().is_ok_and(<[u8]>::is_empty);
        if pieces.iter().all(is_empty) {
            return Ok(());
        }
        let state = self.state;
        let font = self.canvas.fonts.get(state.font.ok_or(NoAnswer::Damaged)?)?;
        let line = Baseline::new(font, &state, self.text_matrix);
        let glyphs = &mut self.canvas.text.glyphs;
        let mut advance = 0.0;
        for piece in pieces {
            let Object::String(string, _) = piece else {
                advance -= piece.as_float().unwrap_or(0.0) / 1000.0 * state.font_size;
                continue;
            };
            let mut codes = &string[..];
            while let Some((glyph, code)) = font.take_glyph(&mut codes) {
                let width = glyph.width * state.font_size;
                if glyph.role != Role::Blank {
                    glyphs.push(line.place(Rc::clone(glyph), advance, advance + width));
                }
                advance += width + state.character_spacing;
                if code == b" " {
                    advance += state.word_spacing;
                }
                if glyphs.len() > MAX_GLYPHS_ON_A_PAGE {
                    return Err(NoAnswer::LimitExceeded);
                }
            }
        }
        self.text_matrix = if font.is_vertical() {
            moved(self.text_matrix, 0.0, advance)
        } else {
            moved(self.text_matrix, advance * state.horizontal_scale, 0.0)
        };
        Ok(())
    }
}

fn moved(matrix: Matrix, x: f32, y: f32) -> Matrix {
    Matrix([1.0, 0.0, 0.0, 1.0, x, y]).followed_by(matrix)
}
