//! What the owner reads when a file is not what its name says.

use super::containers::{encrypted_package, xls};
use crate::oracles::fixtures::{Ooxml, compound, cut, png, zip};
use crate::world;

#[test]
fn the_reason_for_no_answer_says_what_is_wrong_with_the_file() {
    let workbook = Ooxml::workbook("", &[("", "")]).build();
    let with_theme = compound(&[("Workbook", &zip(&[("theme.xml", &"a".repeat(99))]))]);
    let unclosed_cell = Ooxml::workbook("", &[("", "<row><c></row>")]).build();
    let about_archives = ["xlsx.has-formulas", "zip.has-comment"];
    let cases: [(&[&str], Vec<u8>, &str); 12] = [
        (&about_archives, encrypted_package(), "needs a password"),
        (&about_archives, xls(b""), "is an old binary Office file"),
        (&about_archives, with_theme, "is an old binary Office file"),
        (&about_archives, xls(b"")[..600].to_vec(), "is a damaged OLE file"),
        (&about_archives, b"<table><tr><td>1".to_vec(), "is HTML"),
        (&about_archives, cut(workbook, 30), "damaged or cut short"),
        (&about_archives, png(false), "not in a format"),
        (&["xlsx.has-formulas", "image.decodes", "xml.has-doctype"], Vec::new(), "is empty"),
        (&["xlsx.has-formulas"], unclosed_cell, "not well-formed"),
        (&["xml.has-doctype"], b"<a><b></a>".to_vec(), "not well-formed"),
        (&["xml.well-formed"], b"<\0a\0/\0>\0".to_vec(), "none is guessed"),
        (&["image.has-gps-exif"], b"II*\0\x08\0\0\0\x01".to_vec(), "damaged or cut short"),
    ];
    let w = world();
    for (oracles, file, reason) in cases {
        w.write_bytes("~/file", &file);
        for oracle in oracles {
            w.run(&format!("oracle run {oracle} ~/file")).fails_with(reason);
        }
    }
}
