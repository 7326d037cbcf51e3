//! The questions about containers and packages.

use super::Case;
use crate::oracles::fixtures::{Ooxml, compound, cut, open_document, zip};

const FIRST_RECORD: &[u8] = b"\x09\x08\x04\0\0\x06\x05\0";
const PASSWORD_RECORD: &[u8] = b"\x2F\0\0\0";
/// A record whose content looks like a password record.
const OTHER_RECORD: &[u8] = b"\x5C\0\x04\0\x2F\0\0\0";
const LAST_RECORD: &[u8] = b"\x0A\0\0\0";

pub(super) fn cases() -> Vec<Case> {
    [container_cases(), structure_cases(), feature_cases()].concat()
}

fn word() -> Ooxml {
    Ooxml::document("")
}

fn archive() -> Vec<u8> {
    zip(&[("a.xml", "<")])
}

pub(super) fn encrypted_package() -> Vec<u8> {
    compound(&[("EncryptionInfo", b"key"), ("EncryptedPackage", b"data")])
}

pub(super) fn xls(record: &[u8]) -> Vec<u8> {
    compound(&[("WORKBOOK", &[FIRST_RECORD, record, LAST_RECORD].concat())])
}

fn doc(flags: u16) -> Vec<u8> {
    compound(&[("WordDocument", &[&[0; 10][..], &flags.to_le_bytes(), &[0; 20]].concat())])
}

fn ppt(token: u32, edit_length: u8) -> Vec<u8> {
    let user = [&[0; 12][..], &token.to_le_bytes(), &[0; 4]].concat();
    let edit = [0, 0, 0xF5, 0x0F, edit_length, 0, 0, 0];
    compound(&[("Current User", &user), ("PowerPoint Document", &edit)])
}

fn container_cases() -> Vec<Case> {
    let plain_ppt = ppt(0xE391_C05F, 0x1C);
    let bare_xls = [FIRST_RECORD, LAST_RECORD].concat();
    let mail = compound(&[("attachment/WordDocument", &[0; 32])]);
    let odt = open_document("", "content.xml");
    let book = |entry| zip(&[("mimetype", "application/epub+zip"), (entry, "")]);
    vec![
        (
            "office.is-legacy-format",
            files![
                xls(b""),
                doc(0),
                plain_ppt,
                bare_xls,
                b"\xDB\xA5\x2D\0",
                compound(&[("PP40", b"")])
            ],
            files![word().build(), odt, encrypted_package(), mail, "<table/>"],
            files![xls(b"")[..600]],
        ),
        (
            "office.is-encrypted",
            files![
                encrypted_package(),
                xls(PASSWORD_RECORD),
                doc(0x100),
                ppt(0xF3D1_C4DF, 0),
                ppt(0xE391_C05F, 0x20),
                open_document("<encryption-data/>", "content.xml"),
            ],
            files![word().build(), odt, xls(OTHER_RECORD), doc(0xFEFF), plain_ppt, bare_xls],
            files![archive(), mail, "a,b", cut(word().build(), 30)],
        ),
        (
            "odf.has-macros",
            files![open_document("", "Basic/Standard/a.xml"), open_document("", "Scripts/a.py")],
            files![odt, open_document("", "Pictures/Basic/a.png")],
            files![word().build(), open_document("<encryption-data/>", "encrypted-package")],
        ),
        (
            "epub.has-encryption",
            files![book("META-INF/encryption.xml")],
            files![book("text/encryption.xml")],
            files![odt, archive()],
        ),
    ]
}

fn structure_cases() -> Vec<Case> {
    let with_part = |content: &[u8]| word().child("styles", "b.xml", content).build();
    let malformed: [&[u8]; 20] = [
        b"<a>R & D</a>",
        b"<a b='R&D'/>",
        b"<a b='<'/>",
        b"<a b='1'c='2'/>",
        b"<a b='1' b='2'/>",
        b"<a>\x0B</a>",
        b"<a>&#1;</a>",
        b"<a b='&#x1F;'/>",
        b"<a>&nbsp;</a>",
        b"<a>caf\xE9</a>",
        b"<a>]]></a>",
        b"<a>1 <2/></a>",
        b"<a><b></a></b>",
        b"<a><b/>",
        b"<a/><a/>",
        b"<a/>\0",
        b"<p:a/>",
        b"<?xml version='1.0' charset='UTF-8'?><a/>",
        b"\n<?xml version='1.0'?><a/>",
        b"",
    ];
    let with_backslash = word().without("a/Main.xml").part("a\\Main.xml", "<a/>").build();
    let broken_types = word().part("[Content_Types].xml", "<Types>").build();
    let vml =
        word().child("vmlDrawing", "v.xml", "<br>").content_type("/a/v.xml", "application/vml");
    let typed =
        word().child("styles", "b.dat", "<a>").content_type("/a/B.dat", "application/a+xml");
    vec![
        (
            "ooxml.is-package",
            files![word().build(), word().build_strict(), word().build_utf16()],
            files![
                "<html><table/></html>",
                "a,b\n1,2\n",
                xls(b""),
                encrypted_package(),
                archive(),
                cut(word().build(), 30),
                word().without("a/Main.xml").build(),
                broken_types,
                with_backslash,
            ],
            files![],
        ),
        (
            "ooxml.is-strict",
            files![word().build_strict()],
            files![word().build()],
            files![xls(b"")],
        ),
        (
            "ooxml.has-malformed-part",
            [malformed.map(with_part).to_vec(), files![broken_types, typed.build()]].concat(),
            files![
                word().build_utf16(),
                with_part(b"\xEF\xBB\xBF<?xml version='1.0'?><a xml:space='\"'>&amp;&#9;</a>\n"),
                with_part(b"<?xml version='1.0' encoding='ISO-8859-1'?><a>caf\xE9</a>"),
                with_part(b"<a><!-- & --><![CDATA[<&]]></a>"),
                vml.build(),
                word().part("__MACOSX/a/._Main.xml", "\0").build(),
            ],
            files![
                archive(),
                encrypted_package(),
                with_part(b"<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"),
                with_part("<a>".repeat(5000).as_bytes()),
            ],
        ),
        (
            "ooxml.has-missing-part",
            files![
                word().main_link("image", "../NULL").build(),
                word().without("a/Main.xml").build()
            ],
            files![
                word().main_link("image", "../b/./A%20b.png").part("b/a b.PNG", "").build(),
                word().main_link("image", "/b.png").part("b.png", "").build(),
                word().main_link("hyperlink", "#top").main_link("image", "file:a.png").build(),
                word().link("a/gone.xml", "image", "b.png").build(),
                with_backslash,
            ],
            files![archive(), word().part("a/_rels/Main.xml.rels", "<").build()],
        ),
    ]
}

fn feature_cases() -> Vec<Case> {
    let typed_macro = word().content_type("/b.bin", "application/vnd.ms-office.vbaProject");
    let origin = word().link("", "digital-signature/origin", "origin").part("origin", "");
    let signature = origin.clone().link("origin", "digital-signature/signature", "sig.xml");
    let thumbnail = word().link("", "metadata/thumbnail", "t.png");
    vec![
        (
            "ooxml.has-macros",
            files![
                word().child("vbaProject", "renamed.bin", "").build(),
                word().child("xlMacrosheet", "m.xml", "<a/>").build(),
                word().part("b/vbaProject.bin", "").build(),
                typed_macro.clone().part("b.bin", "").build(),
            ],
            files![
                word().build(),
                Ooxml::workbook("", &[("", "")]).build(),
                typed_macro.main_link("vbaProject", "/b.bin").build(),
            ],
            files![archive()],
        ),
        (
            "ooxml.has-external-relationship",
            files![word().word_part("footer", "").link("a/footer.xml", "image", "file:a").build()],
            files![word().word_part("footer", "<p TargetMode='External'/>").build()],
            files![archive()],
        ),
        (
            "ooxml.has-digital-signature",
            files![signature.clone().part("sig.xml", "<a/>").build()],
            files![word().build(), origin.build(), signature.build()],
            files![archive()],
        ),
        (
            "ooxml.has-thumbnail",
            files![thumbnail.clone().part("t.png", "").build()],
            files![thumbnail.build(), word().part("docProps/thumbnail.jpeg", "").build()],
            files![archive()],
        ),
    ]
}
