//! The resources that a content stream can name, and the forms that it draws.

use std::ptr;

use lopdf::{Dictionary, Object, Stream};

use crate::answer::{NoAnswer, Result};
use crate::pdf::document::Pdf;
use crate::pdf::geometry::Matrix;
use crate::pdf::page::Page;

const MAX_FORM_DEPTH: usize = 32;

/// Where a content stream is drawn: on a page, and perhaps inside some forms.
#[derive(Clone)]
pub(in crate::pdf) struct Scope<'pdf> {
    pub(in crate::pdf) pdf: &'pdf Pdf,
    resources: Option<&'pdf Dictionary>,
    page_resources: Option<&'pdf Dictionary>,
    /// The forms that are being drawn, from the outermost in.
    open_forms: Vec<&'pdf Stream>,
}

/// An external object, which the operator `Do` draws.
pub(in crate::pdf) enum XObject<'pdf> {
    Image,
    /// A content stream of its own. It has nothing to do with a form that is filled in.
    Form(&'pdf Stream),
}

impl<'pdf> Scope<'pdf> {
    pub(in crate::pdf) fn of(page: &Page<'pdf>) -> Self {
        let resources = page.resources();
        Self { pdf: page.pdf, resources, page_resources: resources, open_forms: Vec::new() }
    }

    /// Returns the same scope with other resources, if there are any.
    pub(in crate::pdf) fn with_resources(&self, resources: Option<&'pdf Dictionary>) -> Self {
        Self { resources: resources.or(self.resources), ..self.clone() }
    }

    /// Returns the scope of a form's content, or `None` if the form would draw itself.
    pub(in crate::pdf) fn inside(&self, form: &'pdf Stream) -> Result<Option<Self>> {
        if self.open_forms.iter().any(|open| ptr::eq(*open, form)) {
            return Ok(None);
        }
        if self.open_forms.len() >= MAX_FORM_DEPTH {
            return Err(NoAnswer::LimitExceeded);
        }
        let mut inner = self.with_resources(self.pdf.dictionary(&form.dict, b"Resources"));
        inner.open_forms.push(form);
        Ok(Some(inner))
    }

    /// Looks a resource up. Readers also look among the page's resources for what a form lacks.
    pub(in crate::pdf) fn resource(&self, category: &[u8], name: &Object) -> Option<&'pdf Object> {
        let name = name.as_name().ok()?;
        let mut places = [self.resources, self.page_resources].into_iter();
        places.find_map(|resources| self.pdf.get(self.pdf.dictionary(resources?, category)?, name))
    }

    pub(in crate::pdf) fn font(&self, name: &Object) -> Option<&'pdf Dictionary> {
        self.resource(b"Font", name)?.as_dict().ok()
    }

    pub(in crate::pdf) fn xobject(&self, name: &Object) -> Option<XObject<'pdf>> {
        let stream = self.resource(b"XObject", name)?.as_stream().ok()?;
        Some(match self.pdf.name(&stream.dict, b"Subtype") {
            b"Image" => XObject::Image,
            _ => XObject::Form(stream),
        })
    }
}

/// Returns the transformation from a form's coordinates to those of the content that draws it.
pub(in crate::pdf) fn form_matrix(pdf: &Pdf, form: &Stream) -> Matrix {
    let numbers = pdf.array(&form.dict, b"Matrix").and_then(|numbers| pdf.numbers(numbers));
    numbers.map_or(Matrix::IDENTITY, Matrix)
}
