//! Whether pages show text and images at all, whatever the text says.

use std::collections::HashSet;
use std::ptr;

use lopdf::{Dictionary, Object, Stream};

use super::operations::{MAX_FORM_DEPTH, for_each_operation};
use crate::answer::{NoAnswer, Result};
use crate::pdf::document::Pdf;
use crate::pdf::{page, stream};

pub(super) fn has_text_layer(file: &[u8]) -> Result<bool> {
    any_page(file, |drawn| drawn.has_text)
}

pub(super) fn has_text_on_every_page(file: &[u8]) -> Result<bool> {
    Ok(!any_page(file, |drawn| !drawn.has_text)?)
}

pub(super) fn is_image_only(file: &[u8]) -> Result<bool> {
    Ok(!any_page(file, |drawn| drawn.has_text || !drawn.has_image)?)
}

fn any_page(file: &[u8], test: impl Fn(&Drawn<'_>) -> bool) -> Result<bool> {
    page::any_page(file, |page| {
        let mut drawn =
            Drawn { pdf: page.pdf, has_text: false, has_image: false, forms: HashSet::new() };
        let surveyed = drawn.survey(page.content()?, page.resources(), 0);
        // Text settles each of the questions, so damage after it does not matter.
        if !drawn.has_text {
            surveyed?;
        }
        Ok(test(&drawn))
    })
}

/// What a page draws, in its content and in the forms that the content draws.
struct Drawn<'pdf> {
    pdf: &'pdf Pdf,
    has_text: bool,
    has_image: bool,
    /// The forms that have been surveyed, by their address.
    forms: HashSet<*const Stream>,
}

impl<'pdf> Drawn<'pdf> {
    fn survey(
        &mut self,
        content: Vec<u8>,
        resources: Option<&'pdf Dictionary>,
        depth: usize,
    ) -> Result<()> {
        for_each_operation(content, |operator, operands| {
            match (operator, operands) {
                ("Tj" | "TJ" | "'" | "\"", _) => self.has_text = true,
                ("BI", _) => self.has_image = true,
                ("Do", [.., Object::Name(name)]) if !self.has_text => {
                    self.survey_xobject(name, resources, depth)?;
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn survey_xobject(
        &mut self,
        name: &[u8],
        resources: Option<&'pdf Dictionary>,
        depth: usize,
    ) -> Result<()> {
        let pdf = self.pdf;
        let xobjects = resources.and_then(|resources| pdf.dictionary(resources, b"XObject"));
        let xobject = xobjects.and_then(|xobjects| pdf.get(xobjects, name));
        let xobject = xobject.ok_or(NoAnswer::Damaged)?.as_stream()?;
        if pdf.name(&xobject.dict, b"Subtype") == b"Image" {
            self.has_image = true;
        } else if depth >= MAX_FORM_DEPTH {
            return Err(NoAnswer::LimitExceeded);
        } else if self.forms.insert(ptr::from_ref(xobject)) {
            let resources = pdf.dictionary(&xobject.dict, b"Resources").or(resources);
            self.survey(stream::decompress(xobject)?, resources, depth + 1)?;
        }
        Ok(())
    }
}
