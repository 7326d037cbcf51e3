//! The questions about Office documents.

mod containers;
mod documents;
mod reasons;
mod workbooks;

use super::{Case, check};
use crate::oracles::fixtures::Ooxml;
use crate::world;

pub(super) fn cases() -> Vec<Case> {
    [containers::cases(), documents::cases(), workbooks::cases()].concat()
}

#[test]
fn containers_and_packages_get_both_answers_and_none_out_of_scope() {
    check(containers::cases());
}

#[test]
fn documents_and_presentations_get_both_answers_and_none_out_of_scope() {
    check(documents::cases());
}

#[test]
fn workbooks_get_both_answers_and_none_out_of_scope() {
    check(workbooks::cases());
}

/// Returns what a search tells the file's owner.
fn detail(oracle: &str, file: Ooxml, needle: &str) -> String {
    let w = world();
    w.write_bytes("~/file", &file.build());
    let report = w.run_answering(&format!("oracle run {oracle} ~/file --json"), needle).ok().json();
    report["detail"].as_str().unwrap().trim_end().to_owned()
}

#[test]
fn a_search_names_the_parts_of_a_document() {
    let paragraph = "<p><r><t>it’s</t></r></p>";
    let file = Ooxml::document(paragraph).word_part("header", "").word_part("footnotes", paragraph);
    assert_eq!(detail("docx.contains", file, "it's"), "found in the body, a footnote");
}

#[test]
fn a_search_finds_a_number_as_it_was_typed_and_names_its_cells() {
    let cells = "<row r='7'><c r='Z7'><v>19.989999999999998</v></c><c><v>1.999E1</v></c>\
                 <c t='b'><v>1</v></c></row>";
    let file = Ooxml::workbook("", &[("", ""), ("", cells)]);
    assert_eq!(detail("xlsx.contains", file.clone(), "19.99"), "found in Tab 1!Z7, Tab 1!AA7");
    assert_eq!(detail("xlsx.contains", file, "TRUE"), "found in Tab 1!AB7");
}
