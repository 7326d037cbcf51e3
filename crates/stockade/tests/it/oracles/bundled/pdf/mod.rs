//! The questions about how a PDF is built.

mod document;
mod file;
mod graphics;
mod interactive;

use super::{Case, Files, check};
use crate::oracles::fixtures::{PDF, Pdf, TEXT, XMP, cut, encrypted, flipped, png, updated};

fn pages(contents: &[&str]) -> Vec<u8> {
    Pdf { contents, ..PDF }.bytes()
}

fn catalog(catalog: &str) -> Vec<u8> {
    Pdf { catalog, ..PDF }.bytes()
}

fn page(page: &str) -> Vec<u8> {
    Pdf { page, ..PDF }.bytes()
}

/// Returns a PDF with further objects from number 9 on, which the catalog's keys may refer to.
fn objects(catalog: &str, objects: &[&str]) -> Vec<u8> {
    Pdf { catalog, objects, ..PDF }.bytes()
}

fn stream(keys: &str, data: &str) -> String {
    format!("<<{keys}/Length {}>>\nstream\n{data}\nendstream", data.len())
}

/// Replaces the first occurrence of some bytes.
fn replaced(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = file.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&file[..at], new.as_bytes(), &file[at + old.len()..]].concat()
}

/// Returns the case of an oracle that cannot answer about a PDF which needs a password.
fn case(oracle: &'static str, ones: Files, zeros: Files) -> Case {
    (oracle, ones, zeros, files![encrypted("secret")])
}

pub(super) fn cases() -> Vec<Case> {
    [basics(), file::cases(), document::cases(), interactive::cases(), graphics::cases()].concat()
}

fn basics() -> Vec<Case> {
    let plain = PDF.bytes();
    let locked = encrypted("secret");
    let other = png(false);
    let damaged = flipped(PDF.bytes(), b"\nendstream", -12);
    let script = catalog("/OpenAction<</S/JavaScript/JS(1)>>");
    let blank = files![
        pages(&[TEXT, ""]),
        pages(&["1 g 0 0 595 842 re f"]),
        pages(&["1 g 0 0 % the whole page\n595 842 re f"]),
        pages(&["/White Do 0 0 9 9 re W n BT /Missing 9 Tf ( ) Tj 3 Tr (a) Tj ET"]),
        pages(&["/DeviceRGB cs 1 1 1 sc .1 0 0 .1 0 0 cm 0 0 m 5950 0 l 5950 8420 l 0 8420 l h f"])
    ];
    let painted = files![
        pages(&["/Words Do"]),
        pages(&["q 1 g Q 0 0 595 842 re f"]),
        pages(&["1 g 0 0 100 100 re f"]),
        pages(&["BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"]),
        encrypted("")
    ];
    vec![
        ("format.is-pdf", files![plain, "\n\n%PDF-"], files![other, ""], files![]),
        (
            "pdf.parses",
            files![plain, updated(PDF.bytes()), encrypted("")],
            files![cut(PDF.bytes(), 200), damaged, [b"%PDF-1.7\n\n\n\n", &plain[9..]].concat()],
            files![other, locked],
        ),
        (
            "pdf.truncated",
            files![
                cut(PDF.bytes(), 4),
                [b"%PDF-1.7 1 0 obj<<>>stream and so on\n", &plain[..]].concat(),
                cut(updated(PDF.bytes()), 30)
            ],
            files![plain, [&plain[..], b"\0<html>"].concat()],
            files![other],
        ),
        (
            "pdf.encrypted",
            files![locked, encrypted("")],
            files![plain],
            files![other, cut(encrypted(""), 400)],
        ),
        (
            "pdf.has-blank-page",
            blank,
            painted,
            files![other, locked, damaged, pages(&["/Loop Do"]), pages(&["q ] 0 0 9 9 re f"])],
        ),
        (
            "pdf.all-pages-blank",
            files![pages(&["", "/White Do"])],
            files![pages(&["", TEXT])],
            files![damaged],
        ),
        (
            "pdf.fonts-not-embedded",
            files![pages(&["BT /Missing 9 Tf (a) Tj ET"])],
            files![plain],
            files![other],
        ),
        (
            "pdf.has-javascript",
            files![script],
            files![updated(script.clone())],
            files![locked, cut(updated(PDF.bytes()), 30)],
        ),
        (
            "pdf.has-attachment",
            files![page("/Annots[<</FS<</EF<</F 6 0 R>>>>>>]")],
            files![plain],
            files![locked],
        ),
        (
            "pdf.has-form",
            files![catalog("/AcroForm<</Fields[<</FT/Tx>>]>>")],
            files![catalog("/AcroForm<</Fields[]>>")],
            files![other],
        ),
        ("pdf.has-incremental-update", files![updated(PDF.bytes())], files![plain], files![other]),
        (
            "pdf.has-non-a4-page",
            files![page("/MediaBox[0 0 612 792]"), page("/UserUnit 2")],
            files![plain, page("/MediaBox[842 595 0 0]")],
            files![other],
        ),
        (
            "pdf.has-rotated-page",
            files![page("/Rotate -90")],
            files![page("/Rotate 360")],
            files![locked],
        ),
        ("pdf.claims-pdfa", files![catalog(XMP)], files![plain], files![other]),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(basics());
}
