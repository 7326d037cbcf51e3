//! The questions about images.

use super::{Case, check};
use crate::oracles::fixtures::{cut, jpeg, png, zip};

pub(super) fn cases() -> Vec<Case> {
    let binary = png(false);
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    vec![
        (
            "image.decodes",
            files![binary, jpeg(0)],
            files![cut(png(false), 20), cut(jpeg(0), 150), "GIF89a", "RIFF0000WEBP"],
            files![archive],
        ),
        ("image.has-gps-exif", files![jpeg(2)], files![jpeg(0), binary], files![archive]),
        ("image.has-icc-profile", files![png(true)], files![binary, jpeg(0)], files![archive]),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
