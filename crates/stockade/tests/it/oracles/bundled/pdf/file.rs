//! A PDF's framing, cross-references and encryption, and what damage does to other answers.

use super::{catalog, objects, replaced, stream};
use crate::oracles::bundled::{Case, check};
use crate::oracles::fixtures::{
    PDF, Pdf, cut, encrypted, encrypted_copy, flipped, png, updated, with_object_streams,
};

const OUTLINE: &str = "/Outlines<</First<<>>>>";

/// Returns a PDF whose trailer has an encryption dictionary that no password fits.
fn locked_with(keys: &str) -> Vec<u8> {
    let hash = "a".repeat(32);
    let trailer =
        format!("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 2/R 3/P -4/O({hash})/U({hash}){keys}>>");
    Pdf { trailer: &trailer, ..PDF }.bytes()
}

/// Moves the dictionary of an encrypted PDF into its trailer, where MuPDF writes it.
fn with_encryption_in_trailer(file: &[u8]) -> Vec<u8> {
    let text: String = file.iter().copied().map(char::from).collect();
    let (_, after_key) = text.rsplit_once("/Encrypt ").unwrap();
    let (number, _) = after_key.split_once(" 0 R").unwrap();
    let (_, object) = text.split_once(&format!("\n{number} 0 obj")).unwrap();
    let (keys, _) = object.split_once("endobj").unwrap();
    let moved = text.replace(&format!("/Encrypt {number} 0 R"), &format!("/Encrypt {keys}"));
    moved.chars().map(|byte| u8::try_from(byte).unwrap()).collect()
}

/// Adds an entry that is in use at offset 0, as macOS does for a number that it has not used.
fn with_entry_at_zero(file: &[u8]) -> Vec<u8> {
    replaced(file, "trailer", "20 1\n0000000000 00000 n \ntrailer")
}

/// Appends a revision whose cross-reference stream has one entry of two bytes, for a new catalog.
fn with_narrow_entry(file: &[u8], catalog_keys: &str, offset_error: u16) -> Vec<u8> {
    let text = String::from_utf8_lossy(file);
    let previous = text.lines().nth_back(1).unwrap();
    let catalog = format!("1 0 obj\n<</Type/Catalog/Pages 2 0 R{catalog_keys}>>\nendobj\n");
    let keys = format!("/Type/XRef/Size 30/Index[1 1]/W[0 2 0]/Root 1 0 R/Prev {previous}");
    let start = format!("{catalog}29 0 obj\n<<{keys}/Length 2>>\nstream\n");
    let entry = (u16::try_from(file.len()).unwrap() + offset_error).to_be_bytes();
    let end = format!("\nendstream\nendobj\nstartxref\n{}\n%%EOF\n", file.len() + catalog.len());
    [file, start.as_bytes(), &entry, end.as_bytes()].concat()
}

fn with_wrong_offset(file: &[u8]) -> Vec<u8> {
    replaced(file, "0000000009 00000 n", "0000000011 00000 n")
}

fn linearized(length_error: usize) -> Vec<u8> {
    let first_object = |length: usize| format!("\n30 0 obj<</Linearized 1/L {length:06}>>endobj\n");
    let length = PDF.bytes().len() - 1 + first_object(0).len();
    replaced(&PDF.bytes(), "\n", &first_object(length + length_error))
}

pub(super) fn cases() -> Vec<Case> {
    [framing(), encryption()].concat()
}

fn framing() -> Vec<Case> {
    let plain = PDF.bytes();
    let locked = encrypted("secret");
    let other = png(false);
    let followed_by = |bytes: &[u8]| [&plain[..], bytes].concat();
    let with_stream = |keys, data| objects("", &[&stream(keys, data)]);
    let version_2 = catalog("/Version/2.0");
    vec![
        (
            "pdf.needs-repair",
            files![
                cut(PDF.bytes(), 4),
                with_wrong_offset(&plain),
                with_narrow_entry(&plain, "", 3),
                replaced(&plain, "xref\n0", "xxxx\n0"),
                followed_by(&[b'x'; 2000]),
                "%PDF-1.7\n%%EOF"
            ],
            files![
                plain,
                locked,
                updated(PDF.bytes()),
                with_entry_at_zero(&plain),
                with_narrow_entry(&plain, "", 0),
                Pdf { trailer: "/Old#name 123456789012345678901234567890", ..PDF }.bytes(),
                replaced(&plain, "startxref\n", "startxref\n\n\n"),
                objects("", &["<</Broken"])
            ],
            files![other],
        ),
        (
            "pdf.has-trailing-data",
            files![followed_by(b"<html>"), [&locked[..], b"x"].concat()],
            files![followed_by(b"\r\n\0 "), updated(PDF.bytes())],
            files![other, cut(PDF.bytes(), 4)],
        ),
        (
            "pdf.has-xref-stream",
            files![with_object_streams(&plain), updated(with_object_streams(&plain))],
            files![locked, updated(PDF.bytes()), with_stream("/Type/XRef", "")],
            files![other, cut(PDF.bytes(), 200)],
        ),
        (
            "pdf.is-linearized",
            files![linearized(0)],
            files![linearized(1), locked, catalog("/Linearized 1")],
            files![other],
        ),
        (
            "pdf.declares-version-2",
            files![replaced(&plain, "1.7", "2.0"), version_2, encrypted_copy(&version_2, "secret")],
            files![catalog("/Version/1.7"), locked],
            files![other],
        ),
        (
            "pdf.has-undecodable-stream",
            files![
                flipped(PDF.bytes(), b"\nendstream", -12),
                with_stream("/Filter[/ASCIIHexDecode/FlateDecode]", "789C4B4C4A>"),
                with_stream("/Filter[/ASCIIHexDecode/LZWDecode]", "807FFFFF>"),
                with_stream("/Filter/ASCII85Decode", "87c{URD~>"),
                with_stream("/Filter/Unknown", "a"),
                with_stream("/Type/ObjStm/N 1/First 4/Filter/FlateDecode", "not deflated")
            ],
            files![
                encrypted(""),
                with_stream("/Filter/DCTDecode", "no image"),
                with_stream("/Filter[/ASCIIHexDecode/FlateDecode]", "789C4B4C4A0600>"),
                with_stream("/Filter[/ASCIIHexDecode/LZWDecode]", "800B6050220C0C8501>"),
                objects("", &[&stream("/Filter 10 0 R", "61>"), "/ASCIIHexDecode"])
            ],
            files![other, locked],
        ),
    ]
}

fn encryption() -> Vec<Case> {
    let plain = PDF.bytes();
    let with_cipher = |versions: &str, method: &str| {
        locked_with(&format!("{versions}/CF<</F<</CFM/{method}>>>>/StmF/F/StrF/F"))
    };
    let certificates = locked_with("/Filter/Adobe.PubSec");
    let without_key_length =
        |password| replaced(&encrypted(password), "/Length 128", "/Ignore 128");
    let unknown = || files![png(false), cut(encrypted("secret"), 400)];
    vec![
        (
            "pdf.needs-password",
            files![
                encrypted("secret"),
                locked_with(""),
                certificates,
                without_key_length("secret")
            ],
            files![
                plain,
                without_key_length(""),
                encrypted(""),
                with_encryption_in_trailer(&encrypted(""))
            ],
            unknown(),
        ),
        (
            "pdf.printing-restricted",
            files![locked_with("/P -8"), locked_with("/P 4294967288")],
            files![plain, encrypted(""), locked_with("/P -2068")],
            files![certificates],
        ),
        (
            "pdf.copying-restricted",
            files![locked_with("/P -20")],
            files![plain, locked_with("/P -8")],
            unknown(),
        ),
        (
            "pdf.uses-rc4-encryption",
            files![encrypted(""), encrypted("secret"), with_cipher("/V 4/R 4", "V2")],
            files![plain, with_cipher("/V 4/R 4", "AESV2")],
            unknown(),
        ),
        (
            "pdf.uses-aes256-encryption",
            files![with_cipher("/V 5/R 6", "AESV3")],
            files![plain, with_cipher("/V 5/R 5", "AESV3"), with_cipher("/V 4/R 4", "AESV2")],
            unknown(),
        ),
        (
            "pdf.has-public-key-encryption",
            files![certificates],
            files![plain, locked_with("")],
            unknown(),
        ),
        (
            "pdf.leaves-metadata-unencrypted",
            files![locked_with("/EncryptMetadata false")],
            files![plain, locked_with("/EncryptMetadata true")],
            unknown(),
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}

/// Returns copies of a PDF in other forms, and with flaws that every reader accepts.
fn harmless_variants(keys: &str) -> Vec<Vec<u8>> {
    let file = catalog(keys);
    let with_object = |object| objects(&format!("{keys}/Extra 9 0 R"), &[object]);
    vec![
        with_object_streams(&file),
        encrypted_copy(&file, ""),
        with_encryption_in_trailer(&encrypted_copy(&file, "")),
        with_entry_at_zero(&catalog(&format!("{keys}/Extra 20 0 R"))),
        with_wrong_offset(&file),
        with_narrow_entry(&PDF.bytes(), keys, 0),
        replaced(&encrypted_copy(&file, ""), "/Length 128", "/Ignore 128"),
        catalog(&format!("{keys}/Old#name 1")),
        catalog(&format!("{keys}/Extra 99 0 R")),
        [b"HTTP/1.1 200 OK\r\n\r\n", &file[..]].concat(),
        [&file[..], &[b'x'; 5000]].concat(),
        replaced(&file, "/Size 9", "/Size 2"),
        replaced(&file, "\n", "\n\n\n\n"),
        with_object("<</Length 2>>stream\nabcendstream"),
        replaced(&file, "xref\n0", "xref 0"),
        replaced(&file, "/Size 9", ""),
        with_object("<<>>stream\nabc\nendstream"),
        cut(file, 6),
    ]
}

#[test]
fn damage_takes_an_answer_away_only_where_it_could_hide_the_other() {
    let link = "/OpenAction<</S/URI>>";
    let broken = |keys: &str| objects(keys, &["<</Broken"]);
    let mut without_outline = harmless_variants("");
    without_outline.extend([broken("/Extra 9 0 R"), catalog("/Outlines 99 0 R")]);
    // The entry at offset 0 must not bring back the first catalog.
    without_outline.push(updated(with_entry_at_zero(&catalog(OUTLINE))));
    let mut with_link = harmless_variants(link);
    with_link.push(broken(&format!("{link}/Extra 9 0 R")));
    let font = "<</Type/Font/Subtype/Type0/ToUnicode 10 0 R>>";
    let without_opaque_font = |file: Vec<u8>| replaced(&file, "/Type0", "/Other");
    check(vec![
        (
            "pdf.has-outline",
            harmless_variants(OUTLINE),
            without_outline,
            files![broken("/Outlines 9 0 R"), cut(updated(PDF.bytes()), 30)],
        ),
        ("pdf.has-external-link", with_link, harmless_variants(""), files![broken("/Extra 9 0 R")]),
        (
            "pdf.has-font-without-tounicode",
            files![without_opaque_font(objects("", &[font]))],
            files![without_opaque_font(PDF.bytes())],
            files![without_opaque_font(objects("", &[font, "<</Broken"]))],
        ),
        (
            "pdf.parses",
            files![
                with_entry_at_zero(&PDF.bytes()),
                replaced(&PDF.bytes(), "xref\n0", "xref 0"),
                objects("", &["<</Length 1>>stream\na endstream"])
            ],
            files![with_wrong_offset(&PDF.bytes()), broken(""), super::page("/Contents 99 0 R")],
            files![],
        ),
    ]);
}
