//! Questions that apply to any file.

use crate::oracle::{Family, Oracle};
use crate::pdf;

pub(crate) const ANY_FILE: Family = Family {
    accepts: &["*/*"],
    oracles: &[
        Oracle {
            name: "file.non-empty",
            question: "Does the file hold at least one byte?",
            one: "its size is above zero",
            zero: "it is empty",
            ask: |file| Ok(!file.is_empty()),
        },
        Oracle {
            name: "format.is-pdf",
            question: "Does the file have a PDF header?",
            one: "%PDF- is in its first 1024 bytes",
            zero: "it has no such header",
            ask: |file| Ok(pdf::has_header(file)),
        },
        Oracle {
            name: "text.valid-utf8",
            question: "Is the whole file valid UTF-8?",
            one: "every byte is part of a valid sequence",
            zero: "some byte is not",
            ask: |file| Ok(str::from_utf8(file).is_ok()),
        },
    ],
};
