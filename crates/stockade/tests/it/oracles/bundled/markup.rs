//! The questions about XML.

use super::{Case, check};
use crate::oracles::fixtures::png;

pub(super) fn cases() -> Vec<Case> {
    let binary = png(false);
    vec![(
        "xml.well-formed",
        files!["<a>&amp;</a>", b"<?xml version='1.0' encoding='latin1'?><a>\xE9</a>"],
        files!["<a><b></a>", "<a>&nbsp;</a>", b"<a>\xE9</a>"],
        files![binary, "<!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;</a>"],
    )]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
