//! Follows the text operators of a page, and collects the glyphs that they place.

use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use lopdf::{Dictionary, Object, Stream};

use super::annotations::{self, text_string};
use super::font::{Font, Fonts};
use super::glyph::{Glyph, Meaning, Placed, Role};
use super::layout::WORD_GAP;
use super::operations::{MAX_FORM_DEPTH, for_each_operation};
use crate::answer::{NoAnswer, Result};
use crate::pdf::document::Pdf;
use crate::pdf::geometry::Matrix;
use crate::pdf::page::Page;
use crate::pdf::stream;

const MAX_GLYPHS_ON_A_PAGE: usize = 2_000_000;
/// The limit on saved graphics states, and on open sequences of marked content.
const MAX_NESTING: usize = 100_000;

/// As much of a page's text as could be read.
#[derive(Default)]
pub(super) struct PageText {
    /// The glyphs that are not blank, in the order of drawing.
    pub(super) glyphs: Vec<Placed>,
    /// Texts that have no glyphs, such as the values of form fields.
    pub(super) values: Vec<String>,
    /// Why some of the page could not be read.
    pub(super) error: Option<NoAnswer>,
}

impl PageText {
    pub(super) fn has_unreadable_glyph(&self) -> bool {
        let is_unknown = |placed: &Placed| {
            matches!(placed.glyph.meaning, Meaning::Unknown | Meaning::Doubtful(_))
        };
        self.glyphs.iter().any(is_unknown) || self.glyphs.array_windows().any(is_private_letter)
    }

    pub(super) fn has_unnamed_symbol(&self) -> bool {
        let mut meanings = self.glyphs.iter().map(|placed| &placed.glyph.meaning);
        meanings.any(|meaning| matches!(meaning, Meaning::Symbol | Meaning::Private))
    }
}

/// Returns whether one of two glyphs is a private character within a word. An icon stands apart.
fn is_private_letter([first, second]: &[Placed; 2]) -> bool {
    let is_private = |placed: &Placed| matches!(placed.glyph.meaning, Meaning::Private);
    let is_letter = |placed: &Placed| {
        is_private(placed) || placed.glyph.text().starts_with(char::is_alphanumeric)
    };
    (is_private(first) || is_private(second))
        && is_letter(first)
        && is_letter(second)
        && first.is_in_line_with(second)
        && first.gap_to(second).abs() < WORD_GAP
}

pub(super) fn read_page<'pdf>(page: &Page<'pdf>, fonts: &mut Fonts<'pdf>) -> PageText {
    let mut canvas = Canvas {
        pdf: page.pdf,
        fonts,
        text: PageText::default(),
        drawn_once: HashSet::new(),
        open_forms: Vec::new(),
    };
    let checked = page.pdf.unless_object_is_lost(|| {
        canvas.draw_page(page);
        Ok(true)
    });
    canvas.note(checked.map(drop));
    canvas.text
}

/// What all the content streams of a page share.
struct Canvas<'pdf, 'a> {
    pdf: &'pdf Pdf,
    fonts: &'a mut Fonts<'pdf>,
    text: PageText,
    /// The addresses of the streams that need not be drawn again: patterns, masks, and forms
    /// without text.
    drawn_once: HashSet<*const Stream>,
    /// The addresses of the forms that are being drawn.
    open_forms: Vec<*const Stream>,
}

/// Where a content stream is drawn from.
#[derive(Clone, Copy)]
struct Context<'pdf> {
    resources: Option<&'pdf Dictionary>,
    page_resources: Option<&'pdf Dictionary>,
}

/// The part of the graphics state that places glyphs.
#[derive(Clone, Copy)]
struct State<'pdf> {
    matrix: Matrix,
    font: Option<&'pdf Dictionary>,
    font_size: f32,
    character_spacing: f32,
    word_spacing: f32,
    horizontal_scale: f32,
    leading: f32,
    rise: f32,
}

impl State<'_> {
    const INITIAL: Self = Self {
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

impl<'pdf> Canvas<'pdf, '_> {
    /// Keeps an error and carries on, since the rest of the page may still hold the needle.
    fn note(&mut self, result: Result<()>) {
        self.text.error = self.text.error.or(result.err());
    }

    fn draw_page(&mut self, page: &Page<'pdf>) {
        let resources = page.resources();
        let context = Context { resources, page_resources: resources };
        let drawn = page.content().and_then(|content| self.run(content, context, State::INITIAL));
        self.note(drawn);

        for annotation in annotations::shown_on(page) {
            let drawn = annotation.and_then(|annotation| {
                self.text.values.extend(annotation.values);
                let Some((form, matrix)) = annotation.appearance else { return Ok(()) };
                let context = Context { resources: annotation.resources.or(resources), ..context };
                self.draw_form(form, context, State { matrix, ..State::INITIAL })
            });
            self.note(drawn);
        }
    }

    fn run(&mut self, content: Vec<u8>, context: Context<'pdf>, state: State<'pdf>) -> Result<()> {
        let mut interpreter = Interpreter {
            canvas: self,
            context,
            state,
            saved_states: Vec::new(),
            text_matrix: Matrix::IDENTITY,
            line_matrix: Matrix::IDENTITY,
            marked_content: Vec::new(),
        };
        for_each_operation(content, |operator, operands| {
            match interpreter.apply(operator, operands) {
                Err(NoAnswer::LimitExceeded) => return Err(NoAnswer::LimitExceeded),
                applied => interpreter.canvas.note(applied),
            }
            Ok(())
        })
    }

    fn draw_form(
        &mut self,
        form: &'pdf Stream,
        outer: Context<'pdf>,
        mut state: State<'pdf>,
    ) -> Result<()> {
        // A form that draws itself adds no other text by doing so.
        let address = ptr::from_ref(form);
        if self.drawn_once.contains(&address) || self.open_forms.contains(&address) {
            return Ok(());
        }
        if self.open_forms.len() >= MAX_FORM_DEPTH {
            return Err(NoAnswer::LimitExceeded);
        }
        let resources = self.pdf.dictionary(&form.dict, b"Resources").or(outer.resources);
        state.matrix = annotations::form_matrix(self.pdf, form).followed_by(state.matrix);
        let glyphs_before = self.text.glyphs.len();
        let content = stream::decompress(form)?;
        self.open_forms.push(address);
        let drawn = self.run(content, Context { resources, ..outer }, state);
        self.open_forms.pop();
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
    context: Context<'pdf>,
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
                if let Some([word, character]) = self.canvas.pdf.numbers(spacings) {
                    self.state.word_spacing = word;
                    self.state.character_spacing = character;
                }
                self.start_line(0.0, -self.state.leading);
                return self.show(std::slice::from_ref(string));
            }
            ("Do", [.., name]) => return self.draw_xobject(name),
            ("scn" | "SCN", [.., name @ Object::Name(_)]) => {
                return self.draw_once(self.resource(b"Pattern", name));
            }
            ("gs", [.., name]) => return self.apply_state_parameters(name),
            ("Tf", [.., name, size]) => self.set_font(self.resource(b"Font", name), size),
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

    /// Looks a resource up. Readers also look among the page's resources for what a form lacks.
    fn resource(&self, category: &[u8], name: &Object) -> Option<&'pdf Object> {
        let pdf = self.canvas.pdf;
        let name = name.as_name().ok()?;
        let mut places = [self.context.resources, self.context.page_resources].into_iter();
        places.find_map(|resources| pdf.get(pdf.dictionary(resources?, category)?, name))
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
        let pdf = self.canvas.pdf;
        let Some(Object::Dictionary(parameters)) = self.resource(b"ExtGState", name) else {
            return Ok(());
        };
        if let Some([font, size]) = pdf.array(parameters, b"Font") {
            self.set_font(pdf.resolve(font).ok(), size);
        }
        self.draw_once(pdf.dictionary(parameters, b"SMask").and_then(|mask| pdf.get(mask, b"G")))
    }

    fn draw_xobject(&mut self, name: &Object) -> Result<()> {
        let xobject = self.resource(b"XObject", name).ok_or(NoAnswer::Damaged)?.as_stream()?;
        if self.canvas.pdf.name(&xobject.dict, b"Subtype") == b"Image" {
            return Ok(());
        }
        self.canvas.draw_form(xobject, self.context, self.state)
    }

    /// Draws the content of a tiling pattern or a soft mask, through which text can show too.
    fn draw_once(&mut self, content: Option<&'pdf Object>) -> Result<()> {
        let Some(Object::Stream(content)) = content else { return Ok(()) };
        let drawn = self.canvas.draw_form(content, self.context, self.state);
        self.canvas.drawn_once.insert(content);
        drawn
    }

    fn begin_marked_content(&mut self, operands: &[Object]) {
        let properties = match operands {
            [_, name @ Object::Name(_)] => self.resource(b"Properties", name),
            _ => operands.get(1),
        };
        let properties = properties.and_then(|properties| properties.as_dict().ok());
        let text = properties.and_then(|found| self.canvas.pdf.get(found, b"ActualText"));
        let text = text.and_then(|text| text_string(text).ok());
        let first_glyph = self.canvas.text.glyphs.len();
        self.marked_content.push(text.map(|text| Replacement { text, first_glyph }));
    }

    fn end_marked_content(&mut self) {
        let Some(Some(replacement)) = self.marked_content.pop() else { return };
        let glyphs = &mut self.canvas.text.glyphs;
        let replaced = glyphs.split_off(replacement.first_glyph.min(glyphs.len()));
        // A mark sits above or below the line, so a glyph with a width says where the line is.
        let base = replaced.iter().find(|placed| placed.glyph.width != 0.0);
        let Some(base) = base.or(replaced.first()) else {
            // The text is drawn as an image or as outlines.
            self.canvas.text.values.push(replacement.text);
            return;
        };
        let mut whole = base.clone();
        for part in &replaced {
            if part.glyph.width != 0.0 && part.is_in_line_with(base) {
                whole.left = whole.left.min(part.left);
                whole.right = whole.right.max(part.right);
            }
        }
        whole.set_text(replacement.text);
        if whole.glyph.role != Role::Blank {
            glyphs.push(whole);
        }
    }

    /// Shows strings, between which a number moves the position back by thousandths of the size.
    fn show(&mut self, pieces: &[Object]) -> Result<()> {
        let is_empty = |piece: &Object| piece.as_str().is_ok_and(<[u8]>::is_empty);
        if pieces.iter().all(is_empty) {
            return Ok(());
        }
        let state = self.state;
        let font = self.canvas.fonts.get(state.font.ok_or(NoAnswer::Damaged)?)?;
        let line = Line::new(font, &state, self.text_matrix);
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

/// The line on which one operator shows its glyphs, in the coordinates of [`Placed`].
struct Line {
    angle: i16,
    start: f32,
    baseline: f32,
    size: f32,
    /// The distance on the page for an advance of 1.
    scale: f32,
}

impl Line {
    fn new(font: &Font<'_>, state: &State<'_>, text_matrix: Matrix) -> Self {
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

    fn place(&self, glyph: Rc<Glyph>, from: f32, to: f32) -> Placed {
        let from = self.start + from * self.scale;
        let to = self.start + to * self.scale;
        let (left, right) = if from <= to { (from, to) } else { (to, from) };
        Placed { glyph, angle: self.angle, left, right, baseline: self.baseline, size: self.size }
    }
}
