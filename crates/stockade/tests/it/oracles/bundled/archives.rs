//! The questions about ZIP archives.

use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::{Case, check};
use crate::oracles::fixtures::{cut, flipped, png, zip, zip_of};

/// The start of an entry's record in the directory. The offsets below count from it.
const RECORD: &[u8] = b"PK\x01\x02";
const FLAGS: isize = 8;
const METHOD: isize = 10;
const CHECKSUM: isize = 16;
/// The third byte of the size, whose lowest bit counts 64 KiB.
const SIZE: isize = 26;
const NAME: isize = 46;

fn holding(content: impl AsRef<[u8]>) -> Vec<u8> {
    zip_of(content, SimpleFileOptions::default())
}

pub(super) fn cases() -> Vec<Case> {
    let binary = png(false);
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    let cut_short = cut(archive.clone(), 30);
    let needs_password = flipped(archive.clone(), RECORD, FLAGS);
    let deflate64 = flipped(archive.clone(), RECORD, METHOD);
    let wrong_checksum = flipped(archive.clone(), RECORD, CHECKSUM);
    let wrong_size = flipped(archive.clone(), RECORD, SIZE);
    let with_stub = [b"#!/bin/sh\n", &archive[..]].concat();
    let zip64 = zip_of("text", SimpleFileOptions::default().large_file(true));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let bomb = holding([0; 1 << 16]);
    // The first of two entries with one name is a link. The `zip` crate lists only the second.
    let repeated = flipped(zip(&[("b@", "/etc"), ("bA", "")]), RECORD, NAME + 1);
    vec![
        (
            "zip.parses",
            files![archive, with_stub, zip64, zip(&[])],
            files![cut_short, [&archive[..40], &archive[..]].concat(), wrong_checksum, wrong_size],
            files![binary, needs_password, deflate64],
        ),
        (
            "zip.parses-strictly",
            files![archive],
            files![cut_short, wrong_checksum, binary, needs_password, deflate64, ""],
            files![],
        ),
        (
            "zip.has-path-traversal",
            files![
                zip(&[("a/../../b", "")]),
                zip(&[("/b", "")]),
                zip(&[(r"..\b", "")]),
                zip(&[("C:b", "")]),
                // Only the name in the local header escapes.
                flipped(zip(&[("/b", "")]), RECORD, NAME),
            ],
            files![archive],
            files![binary, cut_short],
        ),
        ("zip.has-encrypted-entry", files![needs_password], files![archive], files![binary]),
        (
            "zip.has-symlink-entry",
            files![zip(&[("a@", "/etc")]), repeated],
            files![archive],
            files![binary],
        ),
        (
            "zip.has-comment",
            files![[&cut(archive.clone(), 2)[..], b"\x02\0hi"].concat()],
            files![archive, [&archive[..], b"hi"].concat()],
            files![binary, cut_short],
        ),
        (
            "zip.has-duplicate-names",
            files![repeated],
            files![zip(&[("a", ""), ("A", ""), ("b/a", "")])],
            files![binary],
        ),
        (
            "zip.has-executable-entry",
            files![
                holding("\x7FELF"),
                holding(b"MZ\x90\0"),
                holding(b"\xCF\xFA\xED\xFE"),
                holding(b"\xCA\xFE\xBA\xBE\0\0\0\x02"),
            ],
            files![zip(&[("a.exe", "MZ,Mozambique\n")]), holding(b"\xCA\xFE\xBA\xBE\0\0\0\x34")],
            files![binary, needs_password, deflate64],
        ),
        (
            "zip.has-high-compression-ratio",
            files![bomb, flipped(bomb.clone(), RECORD, SIZE), wrong_size],
            files![archive, needs_password, zip(&[("empty", "")])],
            files![binary],
        ),
        (
            "zip.has-nested-archive",
            files![
                zip_of(&archive, stored),
                holding(b"\x1F\x8B\x08"),
                holding([&[0; 257][..], b"ustar\0"].concat()),
            ],
            files![zip(&[("a.zip", "BZh9 is text")])],
            files![binary, needs_password, cut(zip_of(&archive, stored), 30)],
        ),
        (
            "zip.has-prepended-data",
            files![with_stub, [b"stub", &zip(&[])[..]].concat()],
            files![archive, zip(&[])],
            files![binary],
        ),
        ("zip.uses-zip64", files![zip64], files![zip_of("PK\x06\x06", stored)], files![binary]),
        (
            "format.is-zip",
            files![archive, cut_short, zip(&[])],
            files![with_stub, "PK,1", ""],
            files![],
        ),
        (
            "format.is-gzip",
            files![b"\x1F\x8B\x08\0"],
            files![archive, b"\x1F\x9D\x90", ""],
            files![],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
