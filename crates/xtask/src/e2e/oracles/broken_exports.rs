//! Files that are broken as real exports break, each beside a good twin.

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    let lab = Lab::new(kit, &["qpdf"], &["openpyxl", "reportlab"]);
    compare(&lab, "broken_exports.py");
}
