//! Questions that apply to any file.

use crate::family::Family;
use crate::pdf;

pub(crate) const ANY_FILE: Family = Family {
    manifests: include_str!("../manifests/any-file.toml"),
    questions: &[
        ("file.non-empty", |file| Ok(!file.is_empty())),
        ("format.is-pdf", |file| Ok(pdf::has_header(file))),
        ("text.valid-utf8", |file| Ok(str::from_utf8(file).is_ok())),
    ],
};
