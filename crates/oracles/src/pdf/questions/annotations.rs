//! Questions about the annotations that a PDF's pages list.

use lopdf::Dictionary;

use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, has_flag};
use crate::pdf::page::{Page, any_page};

const HIDDEN_BIT: u32 = 2;
const NO_VIEW_BIT: u32 = 6;
const MARKUP_SUBTYPES: &str = "Text FreeText Line Square Circle Polygon PolyLine Highlight \
    Underline Squiggly StrikeOut Stamp Caret Ink FileAttachment Sound Redact Projection";
const MULTIMEDIA_SUBTYPES: &str = "Screen Movie Sound RichMedia";

pub(crate) const ANNOTATIONS: Family = Family {
    manifests: include_str!("../../../manifests/pdf-annotations.toml"),
    questions: &[
        ("pdf.has-markup-annotation", |file| has_subtype(file, MARKUP_SUBTYPES)),
        ("pdf.has-multimedia-annotation", |file| has_subtype(file, MULTIMEDIA_SUBTYPES)),
        ("pdf.has-3d-annotation", |file| has_subtype(file, "3D")),
        ("pdf.has-redaction-annotation", |file| has_subtype(file, "Redact")),
        ("pdf.has-hidden-annotation", |file| any_annotation(file, is_hidden)),
        ("pdf.annotations-lack-tab-order", |file| any_page(file, lacks_tab_order)),
    ],
};

fn any_annotation(file: &[u8], test: impl Fn(&Pdf, &Dictionary) -> bool) -> Result<bool> {
    any_page(file, |page| page.pdf.any(page.annotations(), |keys| Ok(test(page.pdf, keys))))
}

/// Answers whether an annotation has one of the subtypes, which spaces separate.
fn has_subtype(file: &[u8], subtypes: &str) -> Result<bool> {
    any_annotation(file, |pdf, annotation| {
        let subtype = pdf.name(annotation, b"Subtype");
        subtypes.split(' ').any(|wanted| wanted.as_bytes() == subtype)
    })
}

fn is_hidden(pdf: &Pdf, annotation: &Dictionary) -> bool {
    let flags = pdf.get(annotation, b"F");
    has_flag(flags, HIDDEN_BIT) || has_flag(flags, NO_VIEW_BIT)
}

fn lacks_tab_order(page: &Page<'_>) -> Result<bool> {
    Ok(page.pdf.name(page.dictionary, b"Tabs") != b"S" && !page.annotations().is_empty())
}
