//! Whether pages show text and images at all, whatever the text says.

use std::collections::HashSet;

use lopdf::Stream;

use crate::answer::{NoAnswer, Result};
use crate::pdf::content::{Scope, XObject, any_operation};
use crate::pdf::page::{Page, any_page};
use crate::pdf::stream;

pub(super) fn has_text_layer(file: &[u8]) -> Result<bool> {
    any_page(file, |page| Ok(kind_of(page)? == PageKind::WithText))
}

pub(super) fn has_text_on_every_page(file: &[u8]) -> Result<bool> {
    Ok(!any_page(file, |page| Ok(kind_of(page)? != PageKind::WithText))?)
}

pub(super) fn is_image_only(file: &[u8]) -> Result<bool> {
    Ok(!any_page(file, |page| Ok(kind_of(page)? != PageKind::ImageWithoutText))?)
}

#[derive(PartialEq)]
enum PageKind {
    WithText,
    ImageWithoutText,
    Neither,
}

fn kind_of(page: &Page<'_>) -> Result<PageKind> {
    let mut search = TextSearch::default();
    if search.finds_text(page.content()?, &Scope::of(page))? {
        return Ok(PageKind::WithText);
    }
    Ok(if search.has_met_image { PageKind::ImageWithoutText } else { PageKind::Neither })
}

#[derive(Default)]
struct TextSearch {
    has_met_image: bool,
    searched_forms: HashSet<*const Stream>,
}

impl TextSearch {
    fn finds_text(&mut self, content: Vec<u8>, scope: &Scope<'_>) -> Result<bool> {
        any_operation(content, |operator, operands| {
            match (operator, operands) {
                ("Tj" | "TJ" | "'" | "\"", _) => return Ok(true),
                ("BI", _) => self.has_met_image = true,
                ("Do", [.., name]) => match scope.xobject(name).ok_or(NoAnswer::Damaged)? {
                    XObject::Image => self.has_met_image = true,
                    XObject::Form(form) => {
                        if self.searched_forms.insert(form)
                            && let Some(inner) = scope.inside(form)?
                        {
                            return self.finds_text(stream::decompress(form)?, &inner);
                        }
                    }
                },
                _ => {}
            }
            Ok(false)
        })
    }
}
