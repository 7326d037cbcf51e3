//! The questions about Office documents.

use super::{Case, check};
use crate::oracles::fixtures::{office, zip};

pub(super) fn cases() -> Vec<Case> {
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    let word = |body, relationship| office("wordprocessingml", body, relationship);
    let document = word("", "");
    let sheet = office("spreadsheetml", "", "");
    vec![
        (
            "ooxml.has-macros",
            files![word("", "Type='relationships/vbaProject' Target='renamed.bin'")],
            files![document, sheet],
            files![archive],
        ),
        (
            "ooxml.has-external-relationship",
            files![word("", "TargetMode='External'")],
            files![document],
            files![archive],
        ),
        (
            "docx.has-tracked-changes",
            files![word("<x:del/>", ""), word("<x:rPrChange/>", "")],
            files![document],
            files![sheet, word("<", "")],
        ),
        ("docx.has-comments", files![word("<x:comment/>", "")], files![document], files![sheet]),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
