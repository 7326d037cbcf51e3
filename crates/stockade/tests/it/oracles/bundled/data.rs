//! The questions about any file, text, CSV and JSON.

use super::{Case, check};
use crate::oracles::fixtures::{PDF, png};

pub(super) fn cases() -> Vec<Case> {
    let binary = png(false);
    let utf16: Vec<u8> = "\u{FEFF}dear Zoë".encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![
        ("file.non-empty", files!["\0"], files![""], files![]),
        ("text.valid-utf8", files!["é", ""], files![b"\xE9"], files![]),
        (
            "text.contains",
            files!["a\ndear Zoë,", utf16],
            files!["Dear Zoë"],
            files![binary, PDF.bytes(), b"dear Zo\xEB", b"dear Zo\xC3\xAB \xE2\x82"],
        ),
        ("text.has-bom", files!["\u{FEFF}a", utf16], files!["a"], files![binary]),
        ("text.has-mixed-line-endings", files!["a\r\nb\n"], files!["a\r\nb\r\n"], files![binary]),
        (
            "csv.consistent-columns",
            files!["a,b\r\n\"1,\n2\",3\r\n", "\u{FEFF}a;b, c\n1,5;2\n3;4"],
            files!["a,b\n1,2,3", "a,b\n1,\"x\n2", "a\tb\n1"],
            files![binary, ""],
        ),
        (
            "json.parses",
            files!["\u{FEFF}{\"a\":[1e999]}"],
            files!["{\"a\":1,}", "", b"\"\xE9\""],
            files![binary],
        ),
        (
            "json.has-duplicate-keys",
            files![r#"[{"a":1,"\u0061":2}]"#],
            files![r#"{"a":{"a":null}}"#],
            files!["{"],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
