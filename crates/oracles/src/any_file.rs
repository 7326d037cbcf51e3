//! Questions that apply to any file.

use crate::family::Family;
use crate::{pdf, text};

const TEN_MIB: usize = 10 << 20;

pub(crate) const ANY_FILE: Family = Family {
    manifests: include_str!("../manifests/any-file.toml"),
    questions: &[
        ("file.non-empty", |file| Ok(!file.is_empty())),
        ("file.over-10mib", |file| Ok(file.len() > TEN_MIB)),
        ("format.is-pdf", |file| Ok(pdf::has_header(file))),
        ("text.has-any-bom", |file| Ok(text::has_any_bom(file))),
        ("text.has-nul-byte", |file| Ok(memchr::memchr(0, file).is_some())),
        ("text.valid-utf8", |file| Ok(str::from_utf8(file).is_ok())),
    ],
};
