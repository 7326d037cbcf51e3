//! The questions about ZIP archives.

use super::{Case, check};
use crate::oracles::fixtures::{cut, flipped, png, zip};

pub(super) fn cases() -> Vec<Case> {
    let binary = png(false);
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    let needs_password = flipped(archive.clone(), b"PK\x01\x02", 8);
    vec![
        (
            "zip.parses",
            files![archive],
            files![
                cut(archive.clone(), 30),
                [&archive[..40], &archive[..]].concat(),
                flipped(archive.clone(), b"PK\x01\x02", 16)
            ],
            files![binary, needs_password],
        ),
        (
            "zip.has-path-traversal",
            ["a/../../b", "/b", r"..\b", "C:b"].map(|name| zip(&[(name, "")])).into(),
            files![archive],
            files![binary],
        ),
        ("zip.has-encrypted-entry", files![needs_password], files![archive], files![binary]),
        ("zip.has-symlink-entry", files![zip(&[("a@", "/etc")])], files![archive], files![binary]),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
