//! Office documents from libraries and LibreOffice, beside the libraries that read them.

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

const DEBIAN: &[&str] = &["libreoffice-calc", "libreoffice-impress", "libreoffice-writer"];
const PYPI: &[&str] = &[
    "msoffcrypto-tool",
    "olefile",
    "openpyxl",
    "python-docx",
    "python-pptx",
    "xlsxwriter",
    "xlwt",
];

pub(in crate::e2e) fn check(kit: &Kit) {
    compare(&Lab::new(kit, DEBIAN, PYPI), "office.py");
}
