//! Archives, images and markup, beside Info-ZIP, Pillow, ExifTool, xmllint and Python's parsers.

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    let debian = [
        "file",
        "libimage-exiftool-perl",
        "libreoffice-impress",
        "libreoffice-writer",
        "libxml2-utils",
        "unzip",
        "zip",
    ];
    compare(&Lab::new(kit, &debian, &["html5lib", "oletools", "pillow"]), "containers.py");
}
