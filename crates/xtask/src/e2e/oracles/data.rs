//! Text, CSV, JSON and YAML from Python, pandas, Node and LibreOffice, beside other parsers.

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    let lab = Lab::new(kit, &["libreoffice-calc"], &["json5", "openpyxl", "pandas", "PyYAML"]);
    compare(&lab, "data.py");
}
