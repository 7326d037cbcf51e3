//! The text that annotations and form fields show on a page.

use std::iter;

use lopdf::{Dictionary, Object, Stream};

use crate::answer::{NoAnswer, Result};
use crate::pdf::content::form_matrix;
use crate::pdf::document::{Pdf, has_flag};
use crate::pdf::geometry::{Matrix, Rectangle};
use crate::pdf::page::Page;
use crate::pdf::{fields, stream};

/// The positions of an annotation's flags.
const HIDDEN: u32 = 2;
const PRINTED: u32 = 3;
const NOT_ON_SCREEN: u32 = 6;
/// The flag of a text field whose value is shown as dots.
const PASSWORD: u32 = 14;
/// The flag of a list that shows only its chosen option.
const DROP_DOWN: u32 = 18;

const MAX_FIELD_DEPTH: usize = 64;

pub(super) struct Annotation<'pdf> {
    /// The form that draws the annotation, and the transformation that puts it on the page.
    pub(super) appearance: Option<(&'pdf Stream, Matrix)>,
    /// The resources for an appearance that has none.
    pub(super) resources: Option<&'pdf Dictionary>,
    /// The texts from which a reader makes an appearance, if there is none or it is out of date.
    pub(super) values: Vec<String>,
}

/// Returns the annotations that are seen on a screen or in print.
pub(super) fn shown_on<'pdf>(page: &Page<'pdf>) -> Vec<Result<Annotation<'pdf>>> {
    let shown = page.annotations().into_iter().filter(|annotation| {
        let has = |flag| has_flag(page.pdf.get(annotation, b"F"), flag);
        !has(HIDDEN) && (!has(NOT_ON_SCREEN) || has(PRINTED))
    });
    shown.map(|annotation| read(page.pdf, annotation)).collect()
}

fn read<'pdf>(pdf: &'pdf Pdf, annotation: &'pdf Dictionary) -> Result<Annotation<'pdf>> {
    let form = appearance(pdf, annotation);
    let values = match pdf.name(annotation, b"Subtype") {
        b"Widget" => field_values(pdf, annotation),
        b"FreeText" => pdf.get(annotation, b"Contents").into_iter().collect(),
        _ => Vec::new(),
    };
    let fields = fields::form(pdf)?;
    Ok(Annotation {
        appearance: form.map(|form| (form, placement(pdf, annotation, form))),
        resources: fields.and_then(|fields| pdf.dictionary(fields, b"DR")),
        values: values.into_iter().map(text_string).collect::<Result<_>>()?,
    })
}

fn appearance<'pdf>(pdf: &'pdf Pdf, annotation: &'pdf Dictionary) -> Option<&'pdf Stream> {
    let normal = match pdf.get(pdf.dictionary(annotation, b"AP")?, b"N")? {
        Object::Dictionary(states) => pdf.get(states, pdf.name(annotation, b"AS"))?,
        only => only,
    };
    normal.as_stream().ok()
}

/// Returns the transformation that fits an appearance into its annotation's rectangle.
fn placement(pdf: &Pdf, annotation: &Dictionary, form: &Stream) -> Matrix {
    let rectangle = |parent, key: &[u8], matrix: Matrix| {
        let [x1, y1, x2, y2] = pdf.numbers(pdf.array(parent, key)?)?;
        Some(Rectangle::with_corners(matrix.transform([x1, y1]), matrix.transform([x2, y2])))
    };
    let from = rectangle(&form.dict, b"BBox", form_matrix(pdf, form));
    let Some((from, to)) = from.zip(rectangle(annotation, b"Rect", Matrix::IDENTITY)) else {
        return Matrix::IDENTITY;
    };
    let x_scale = (to.right - to.left) / (from.right - from.left);
    let y_scale = (to.top - to.bottom) / (from.top - from.bottom);
    if !x_scale.is_normal() || !y_scale.is_normal() {
        return Matrix::IDENTITY;
    }
    let (x, y) = (to.left - from.left * x_scale, to.bottom - from.bottom * y_scale);
    Matrix([x_scale, 0.0, 0.0, y_scale, x, y])
}

fn field_values<'pdf>(pdf: &'pdf Pdf, widget: &'pdf Dictionary) -> Vec<&'pdf Object> {
    let inherited = |key: &[u8]| {
        let fields = iter::successors(Some(widget), |field| pdf.dictionary(field, b"Parent"));
        fields.take(MAX_FIELD_DEPTH).find_map(|field| pdf.get(field, key))
    };
    let values = inherited(b"V").map(|value| elements(pdf, value)).unwrap_or_default();
    match inherited(b"FT").and_then(|kind| kind.as_name().ok()) {
        Some(b"Tx") if !has_flag(inherited(b"Ff"), PASSWORD) => values,
        Some(b"Ch") => {
            let options = inherited(b"Opt").map(|all| elements(pdf, all)).unwrap_or_default();
            let mut shown: Vec<_> = values.into_iter().map(|v| label(pdf, &options, v)).collect();
            if !has_flag(inherited(b"Ff"), DROP_DOWN) {
                shown.extend(options.iter().filter_map(|option| elements(pdf, option).pop()));
            }
            shown
        }
        _ => Vec::new(),
    }
}

/// Returns what a list shows for a value. An option is a text, or a value and its text.
fn label<'pdf>(pdf: &'pdf Pdf, options: &[&'pdf Object], value: &'pdf Object) -> &'pdf Object {
    for option in options {
        if let [exported, label] = elements(pdf, option)[..]
            && text_string(exported) == text_string(value)
        {
            return label;
        }
    }
    value
}

/// Returns the elements of an array, or else the object itself.
fn elements<'pdf>(pdf: &'pdf Pdf, object: &'pdf Object) -> Vec<&'pdf Object> {
    match object {
        Object::Array(all) => all.iter().filter_map(|element| pdf.resolve(element).ok()).collect(),
        single => vec![single],
    }
}

/// Decodes a text string or text stream, with a space for each control character.
pub(super) fn text_string(object: &Object) -> Result<String> {
    let bytes = match object {
        Object::String(bytes, _) | Object::Name(bytes) => bytes.clone(),
        Object::Stream(content) => stream::decompress(content)?,
        Object::Integer(number) => return Ok(number.to_string()),
        Object::Real(number) => return Ok(number.to_string()),
        Object::Null => Vec::new(),
        _ => return Err(NoAnswer::Damaged),
    };
    let text = match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode_with_bom_removal(&bytes).0.into_owned(),
        None => lopdf::decode_text_string(&Object::string_literal(bytes))?,
    };
    Ok(text.replace(char::is_control, " "))
}
