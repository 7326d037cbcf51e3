//! The questions about a PDF's text.

use super::{Case, check};
use crate::oracles::fixtures::{PDF, Pdf, TEXT, encrypted, flipped};
use crate::world;

pub(super) fn cases() -> Vec<Case> {
    let pages = |contents| Pdf { contents, ..PDF }.bytes();
    let locked = encrypted("secret");
    let damaged = flipped(PDF.bytes(), b"\nendstream", -12);
    vec![(
        "pdf.contains",
        files![pages(&["", "/Words Do"]), encrypted("")],
        files![pages(&[""])],
        files![locked, damaged, pages(&["BT /Opaque 9 Tf <0041> Tj ET"])],
    )]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}

#[test]
fn a_search_tells_its_owner_the_pages() {
    let w = world();
    w.write_bytes("~/file", &Pdf { contents: &[TEXT, "", "/Words Do"], ..PDF }.bytes());
    w.run_answering("oracle run pdf.contains ~/file", "Zoë").ok().says("found on pages 1, 3");
}
