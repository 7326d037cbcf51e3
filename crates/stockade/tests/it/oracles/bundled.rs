//! Each bundled oracle, in its sandbox, on files for both answers and on files out of its scope.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::json;

use super::fixtures::{
    PDF, Pdf, TEXT, XMP, cut, encrypted, flipped, jpeg, office, png, updated, zip,
};
use crate::world;

type Files = Vec<Vec<u8>>;
/// An oracle's name, and the files for which the oracle answers 1, answers 0 and gives no answer.
/// An oracle that searches gets the needle `dear Zoë`.
type Case = (&'static str, Files, Files, Files);

macro_rules! files {
    ($($file:expr),*) => { vec![$(AsRef::<[u8]>::as_ref(&$file).to_vec()),*] };
}

fn pdf_cases() -> Vec<Case> {
    let pages = |contents| Pdf { contents, ..PDF }.bytes();
    let catalog = |catalog| Pdf { catalog, ..PDF }.bytes();
    let page = |page| Pdf { page, ..PDF }.bytes();
    let plain = PDF.bytes();
    let locked = encrypted("secret");
    let other = png(false);
    let damaged = flipped(PDF.bytes(), b"\nendstream", -12);
    let script = catalog("/OpenAction<</S/JavaScript/JS(1)>>");
    let blank = files![
        pages(&[TEXT, ""]),
        pages(&["1 g 0 0 595 842 re f"]),
        pages(&["/White Do 0 0 9 9 re W n BT /Missing 9 Tf ( ) Tj 3 Tr (a) Tj ET"]),
        pages(&["/DeviceRGB cs 1 1 1 sc .1 0 0 .1 0 0 cm 0 0 m 5950 0 l 5950 8420 l 0 8420 l h f"])
    ];
    let painted = files![
        pages(&["/Words Do"]),
        pages(&["q 1 g Q 0 0 595 842 re f"]),
        pages(&["1 g 0 0 100 100 re f"]),
        pages(&["BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"]),
        encrypted("")
    ];
    vec![
        ("format.is-pdf", files![plain, "\n\n%PDF-"], files![other, ""], files![]),
        (
            "pdf.parses",
            files![plain, updated(PDF.bytes()), encrypted("")],
            files![cut(PDF.bytes(), 200), damaged, [b"%PDF-1.7\n\n\n\n", &plain[9..]].concat()],
            files![other, locked],
        ),
        (
            "pdf.truncated",
            files![
                cut(PDF.bytes(), 4),
                [b"%PDF-1.7 1 0 obj<<>>stream and so on\n", &plain[..]].concat(),
                cut(updated(PDF.bytes()), 30)
            ],
            files![plain, [&plain[..], b"\0<html>"].concat()],
            files![other],
        ),
        (
            "pdf.encrypted",
            files![locked, encrypted("")],
            files![plain],
            files![other, cut(encrypted(""), 400)],
        ),
        (
            "pdf.has-blank-page",
            blank,
            painted,
            files![other, locked, damaged, pages(&["/Loop Do"])],
        ),
        (
            "pdf.all-pages-blank",
            files![pages(&["", "/White Do"])],
            files![pages(&["", TEXT])],
            files![damaged],
        ),
        (
            "pdf.fonts-not-embedded",
            files![pages(&["BT /Missing 9 Tf (a) Tj ET"])],
            files![plain],
            files![other],
        ),
        (
            "pdf.has-javascript",
            files![script],
            files![updated(script.clone())],
            files![locked, cut(updated(PDF.bytes()), 30)],
        ),
        (
            "pdf.has-attachment",
            files![page("/Annots[<</FS<</EF<</F 6 0 R>>>>>>]")],
            files![plain],
            files![locked],
        ),
        (
            "pdf.has-form",
            files![catalog("/AcroForm<</Fields[<</FT/Tx>>]>>")],
            files![catalog("/AcroForm<</Fields[]>>")],
            files![other],
        ),
        ("pdf.has-incremental-update", files![updated(PDF.bytes())], files![plain], files![other]),
        (
            "pdf.has-non-a4-page",
            files![page("/MediaBox[0 0 612 792]"), page("/UserUnit 2")],
            files![plain, page("/MediaBox[842 595 0 0]")],
            files![other],
        ),
        (
            "pdf.has-rotated-page",
            files![page("/Rotate -90")],
            files![page("/Rotate 360")],
            files![locked],
        ),
        ("pdf.claims-pdfa", files![catalog(XMP)], files![plain], files![other]),
        (
            "pdf.contains",
            files![pages(&["", "/Words Do"]), encrypted("")],
            files![pages(&[""])],
            files![locked, damaged, pages(&["BT /Opaque 9 Tf <0041> Tj ET"])],
        ),
    ]
}

fn other_cases() -> Vec<Case> {
    let binary = png(false);
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    let word = |body, relationship| office("wordprocessingml", body, relationship);
    let document = word("", "");
    let sheet = office("spreadsheetml", "", "");
    let needs_password = flipped(archive.clone(), b"PK\x01\x02", 8);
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
        (
            "xml.well-formed",
            files!["<a>&amp;</a>", b"<?xml version='1.0' encoding='latin1'?><a>\xE9</a>"],
            files!["<a><b></a>", "<a>&nbsp;</a>", b"<a>\xE9</a>"],
            files![binary, "<!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;</a>"],
        ),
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
fn every_bundled_oracle_gives_both_answers_and_none_out_of_scope() {
    let w = world();
    let mut tested = BTreeSet::new();
    let mut wrong = Vec::new();
    let needle = w.write("~/needle", "dear Zoë\n");
    for (oracle, ones, zeros, neither) in pdf_cases().into_iter().chain(other_cases()) {
        assert!(!ones.is_empty() && !zeros.is_empty() && tested.insert(oracle.to_owned()));
        for (expected, files) in [(json!(1), ones), (json!(0), zeros), (json!(null), neither)] {
            for (index, file) in files.iter().enumerate() {
                w.write_bytes("~/file", file);
                let mut command = w.stockade(&format!("oracle run {oracle} ~/file --json"));
                let ran = w.finish(oracle, command.stdin(File::open(&needle).unwrap())).json();
                if ran["result"] != expected {
                    wrong.push(format!("file {index} for {expected}: {ran}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let listed = w.run("oracle list --json").ok().json();
    let listed = listed["oracles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["name"].as_str().unwrap().to_owned());
    assert!(tested.len() >= 30 && tested == listed.collect());
}

#[test]
fn a_search_tells_its_owner_the_pages() {
    let w = world();
    w.write_bytes("~/file", &Pdf { contents: &[TEXT, "", "/Words Do"], ..PDF }.bytes());
    w.run_answering("oracle run pdf.contains ~/file", "Zoë").ok().says("found on pages 1, 3");
}
