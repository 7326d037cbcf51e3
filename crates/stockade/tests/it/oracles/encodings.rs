//! No bundled oracle guesses an encoding. Beside each file that gets no answer is a control: the
//! same text in an encoding that is known.

use std::fs::File;

use serde_json::json;
use stockade_testkit::World;

use super::fixtures::zip;
use crate::world;

const YES: Option<u8> = Some(1);
const NO: Option<u8> = Some(0);
const NO_ANSWER: Option<u8> = None;

const BYTE_ORDER_MARK: &str = "\u{FEFF}";
/// `мир` in Windows-1251. In Windows-1252 the same bytes are `ìèð`.
const WINDOWS_1251_WORD: &[u8] = b"\xEC\xE8\xF0";

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn utf16_with_mark(text: &str) -> Vec<u8> {
    utf16(&format!("{BYTE_ORDER_MARK}{text}"))
}

fn utf32(text: &str, to_bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    text.chars().map(u32::from).flat_map(to_bytes).collect()
}

#[track_caller]
fn assert_result(w: &World, oracle: &str, needle: &str, file: &[u8], expected: Option<u8>) {
    w.write_bytes("~/file", file);
    let stdin = File::open(w.write("~/needle", &format!("{needle}\n"))).unwrap();
    let mut command = w.stockade(&format!("oracle run {oracle} ~/file --json"));
    let report = w.finish(oracle, command.stdin(stdin)).json();
    assert_eq!(report["result"], json!(expected), "{}: {report}", file.escape_ascii());
    if expected == NO_ANSWER {
        assert_eq!(report["cause"], "exit_code", "{report}");
    }
}

#[track_caller]
fn assert_search(w: &World, needle: &str, file: impl AsRef<[u8]>, expected: Option<u8>) {
    assert_result(w, "text.contains", needle, file.as_ref(), expected);
}

#[track_caller]
fn assert_answer(w: &World, oracle: &str, file: impl AsRef<[u8]>, expected: Option<u8>) {
    assert_result(w, oracle, "", file.as_ref(), expected);
}

#[test]
fn a_search_gives_no_answer_in_a_legacy_encoding() {
    let w = &world();
    assert_search(w, "мир", "мир", YES);
    assert_search(w, "мир", WINDOWS_1251_WORD, NO_ANSWER);
    assert_search(w, "ìèð", "мир", NO);
    assert_search(w, "ìèð", WINDOWS_1251_WORD, NO_ANSWER);

    // In Shift-JIS, the second byte of `ア` is the letter `A`.
    assert_search(w, "A", "ア", NO);
    assert_search(w, "A", b"\x83\x41", NO_ANSWER);
    assert_search(w, "ア", b"\x83\x41", NO_ANSWER);

    // In GBK, `毛` has the bytes that `ë` has in UTF-8.
    assert_search(w, "ë", "毛中", NO);
    assert_search(w, "ë", b"\xC3\xAB\xD6\xD0", NO_ANSWER);

    // In EBCDIC, not even ASCII letters keep their bytes.
    assert_search(w, "hello", "hello", YES);
    assert_search(w, "hello", b"\x88\x85\x93\x93\x96", NO_ANSWER);
}

#[test]
fn a_search_reads_utf16_only_if_marked_and_intact_and_never_utf32() {
    let w = &world();
    assert_search(w, "日本", utf16_with_mark("日本語"), YES);
    assert_search(w, "hello", utf16_with_mark("日本語"), NO);
    assert_search(w, "日本", utf16("日本語"), NO_ANSWER);
    assert_search(w, "hello", utf16("hello"), NO_ANSWER);

    let with_ascii_appended = [&utf16_with_mark("a")[..], b"hello"].concat();
    assert_search(w, "hello", with_ascii_appended, NO_ANSWER);

    for text in ["hello", "\u{FEFF}hello"] {
        assert_search(w, "hello", text, YES);
        assert_search(w, "hello", utf32(text, u32::to_le_bytes), NO_ANSWER);
        assert_search(w, "hello", utf32(text, u32::to_be_bytes), NO_ANSWER);
    }
}

#[test]
fn line_endings_and_columns_are_not_counted_in_an_unknown_encoding() {
    let w = &world();
    // In UTF-16, these characters have the bytes of LF and CR.
    assert_answer(w, "text.has-mixed-line-endings", utf16_with_mark("上不語"), NO);
    assert_answer(w, "text.has-mixed-line-endings", utf16("上不語"), NO_ANSWER);

    // In Shift-JIS, the second byte of `ポ` is the separator `|`.
    assert_answer(w, "csv.consistent-columns", "ポ\nア\n", YES);
    assert_answer(w, "csv.consistent-columns", b"\x83\x7C\n\x83\x41\n", NO_ANSWER);
}

#[test]
fn keys_that_cannot_be_decoded_are_not_taken_for_duplicates() {
    let w = &world();
    let oracle = "json.has-duplicate-keys";
    assert_answer(w, oracle, r#"{"é":0,"д":1,"н":2}"#, NO);
    assert_answer(w, oracle, b"{\"\xC3\xA9\":0,\"\xE4\":1,\"\xED\":2}", NO_ANSWER);

    assert_answer(w, oracle, utf16_with_mark(r#"{"д":1,"д":2}"#), YES);
    let with_lone_surrogates =
        [utf16_with_mark("{\""), vec![0, 0xD8], utf16("\":1,\""), vec![1, 0xD8], utf16("\":2}")];
    assert_answer(w, oracle, with_lone_surrogates.concat(), NO_ANSWER);
}

#[test]
fn an_answer_that_holds_in_every_encoding_is_given() {
    let w = &world();
    assert_answer(w, "text.valid-utf8", WINDOWS_1251_WORD, NO);
    assert_answer(w, "text.has-bom", WINDOWS_1251_WORD, NO);
    assert_answer(w, "text.has-bom", [BYTE_ORDER_MARK.as_bytes(), b"\xFF"].concat(), YES);
    assert_answer(w, "json.parses", [b"\"", WINDOWS_1251_WORD, b"\""].concat(), NO);
    assert_answer(w, "json.parses", utf16_with_mark("{}"), NO);
}

#[test]
fn xml_is_read_only_in_the_encoding_that_it_declares() {
    let w = &world();
    let oracle = "xml.well-formed";
    let document = |attributes: &str, text: &[u8]| {
        [format!("<?xml version='1.0' {attributes}?><a>").as_bytes(), text, b"</a>"].concat()
    };
    assert_answer(w, oracle, document("encoding='windows-1251'", WINDOWS_1251_WORD), YES);
    assert_answer(w, oracle, document("", WINDOWS_1251_WORD), NO);
    let after_long_gap = format!("{}encoding='windows-1251'", " ".repeat(300));
    assert_answer(w, oracle, document(&after_long_gap, WINDOWS_1251_WORD), YES);

    assert_answer(w, oracle, document("encoding='US-ASCII'", b"text"), YES);
    assert_answer(w, oracle, document("encoding='US-ASCII'", WINDOWS_1251_WORD), NO);
    assert_answer(w, oracle, document("encoding='ISO-2022-KR'", b"text"), NO_ANSWER);

    // An instruction whose name merely starts with `xml` declares nothing.
    assert_answer(w, oracle, "<?xml-model encoding='utf-16'?><a/>", YES);

    assert_answer(w, oracle, utf16_with_mark("<a/>"), YES);
    assert_answer(w, oracle, utf16("<a/>"), NO_ANSWER);
    assert_answer(w, oracle, [&utf16_with_mark("<a/>")[..], b"x"].concat(), NO_ANSWER);

    // The next bytes are `<?xml version='1.0' encoding='IBM037'?><a/>` in EBCDIC.
    let ebcdic = b"\x4C\x6F\xA7\x94\x93\x40\xA5\x85\x99\xA2\x89\x96\x95\x7E\x7D\xF1\x4B\xF0\x7D\x40\
        \x85\x95\x83\x96\x84\x89\x95\x87\x7E\x7D\xC9\xC2\xD4\xF0\xF3\xF7\x7D\x6F\x6E\x4C\x81\x61\x6E";
    assert_answer(w, oracle, ebcdic, NO_ANSWER);
}

#[test]
fn an_office_part_is_read_whatever_the_encoding_of_its_name() {
    let w = &world();
    let oracle = "ooxml.has-external-relationship";
    let mut document = zip(&[
        ("[Content_Types].xml", "<Types/>"),
        ("é.rels", "<Relationship/>"),
        ("#.rels", "<Relationship TargetMode='External'/>"),
    ]);
    assert_answer(w, oracle, &document, YES);

    // In code page 437, this byte is `é`, so the last two names would decode to the same text.
    while let Some(position) = document.windows(6).position(|window| window == b"#.rels") {
        document[position] = 0x82;
    }
    assert_answer(w, oracle, &document, YES);
}
