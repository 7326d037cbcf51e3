//! The questions about how a PDF is built, beside qpdf and poppler.

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    let debian = ["ghostscript", "poppler-utils", "fonts-dejavu-core", "texlive-latex-base"];
    let lab = Lab::new(kit, &debian, &["pikepdf", "pillow", "pyhanko", "pymupdf", "reportlab"]);
    compare(&lab, "pdf.py");
}
