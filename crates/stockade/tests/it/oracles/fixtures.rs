//! Files for the bundled oracles to answer about.

use std::io::{Cursor, Write};

use flate2::write::ZlibEncoder;
use lopdf::{Document, EncryptionState, EncryptionVersion, Object, Permissions};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(super) const TEXT: &str = "BT /Embedded 12 Tf [(dear)-250(Zo\\353)] TJ ET";

/// A PDF to build. `catalog` and `page` hold further keys for the catalog and for each page. Each
/// page's content is compressed, and may use the fonts `/Embedded`, `/Missing` and `/Opaque`, and
/// the forms `/Words`, `/White` and `/Loop`.
#[derive(Clone, Copy)]
pub(super) struct Pdf<'a> {
    pub(super) catalog: &'a str,
    pub(super) page: &'a str,
    pub(super) contents: &'a [&'a str],
}

pub(super) const PDF: Pdf<'_> = Pdf { catalog: "", page: "", contents: &[TEXT] };
/// A key for the catalog, which refers to the XMP metadata of a PDF/A.
pub(super) const XMP: &str = "/Metadata 6 0 R";

fn stream(keys: &str, content: &str) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Default::default());
    encoder.write_all(content.as_bytes()).unwrap();
    let packed = encoder.finish().unwrap();
    let head = format!("<<{keys}/Filter/FlateDecode/Length {}>>\nstream\n", packed.len());
    [head.as_bytes(), &packed, b"\nendstream"].concat()
}

impl Pdf<'_> {
    pub(super) fn bytes(self) -> Vec<u8> {
        let kids: String =
            (0..self.contents.len()).map(|page| format!("{} 0 R ", 7 + 2 * page)).collect();
        let simple = "/Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding";
        let fonts = format!(
            "/Missing<<{simple}>>/Embedded<<{simple}/FontDescriptor<</FontFile 3 0 R>>>>\
             /Opaque<</Type/Font/Subtype/Type0/Encoding/Identity-H>>"
        );
        let resources = format!(
            "/Resources<</Font<<{fonts}>>/XObject<</Words 3 0 R/White 4 0 R/Loop 5 0 R>>>>"
        );
        let mut objects = vec![
            format!("<</Type/Catalog/Pages 2 0 R{}>>", self.catalog).into_bytes(),
            format!(
                "<</Type/Pages/Count {}/Kids[{kids}]/MediaBox[0 0 595 842]{resources}>>",
                self.contents.len()
            )
            .into_bytes(),
            stream("/Subtype/Form", TEXT),
            stream("/Subtype/Form/Matrix[595 0 0 842 0 0]", "0 0 0 0 k 0 0 1 1 re f"),
            stream("/Subtype/Form", "/Loop Do"),
            stream("", "<x xmlns:p='http://www.aiim.org/pdfa/ns/id/' p:part='2'/>"),
        ];
        for content in self.contents {
            objects.push(
                format!(
                    "<</Type/Page/Parent 2 0 R/Contents {} 0 R{}>>",
                    objects.len() + 2,
                    self.page
                )
                .into_bytes(),
            );
            objects.push(stream("", content));
        }
        let mut file = b"%PDF-1.7\n".to_vec();
        let size = objects.len() + 1;
        let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
        for (object, number) in objects.iter().zip(1..) {
            table += &format!("{:010} 00000 n \n", file.len());
            file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
        }
        let end = format!(
            "{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n",
            file.len()
        );
        [file, end.into_bytes()].concat()
    }
}

/// Appends a second revision, which replaces the catalog with a plain catalog.
pub(super) fn updated(mut pdf: Vec<u8>) -> Vec<u8> {
    let text = String::from_utf8_lossy(&pdf).into_owned();
    let previous = text.lines().nth_back(1).unwrap();
    let at = pdf.len();
    pdf.extend(b"1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n");
    let trailer = format!("<</Size 9/Root 1 0 R/Prev {previous}>>");
    pdf.extend(
        format!(
            "xref\n1 1\n{at:010} 00000 n \ntrailer\n{trailer}\nstartxref\n{}\n%%EOF\n",
            pdf.len()
        )
        .bytes(),
    );
    pdf
}

pub(super) fn encrypted(user_password: &str) -> Vec<u8> {
    let mut document = Document::load_mem(&PDF.bytes()).unwrap();
    let mut file = Vec::new();
    document.trailer.set("ID", vec![Object::string_literal("id"); 2]);
    let how = EncryptionVersion::V2 {
        document: &document,
        owner_password: "owner",
        user_password,
        key_length: 128,
        permissions: Permissions::all(),
    };
    let state = EncryptionState::try_from(how).unwrap();
    document.encrypt(&state).unwrap();
    document.save_to(&mut file).unwrap();
    file
}

/// Builds an archive. An entry whose name ends in `@` becomes a symbolic link.
pub(super) fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for (name, content) in entries {
        if name.ends_with('@') {
            archive.add_symlink(name, content, options).unwrap();
        } else {
            archive.start_file(name, options).unwrap();
            archive.write_all(content.as_bytes()).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

/// Builds an Office document. `kind` is a content type such as `wordprocessingml`, and
/// `relationship` holds the attributes of the document's only relationship.
pub(super) fn office(kind: &str, body: &str, relationship: &str) -> Vec<u8> {
    let namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
    zip(&[
        (
            "[Content_Types].xml",
            &format!("<Types><Override ContentType='application/{kind}'/></Types>"),
        ),
        (
            "word/footer1.xml",
            &format!("<x:ftr xmlns:x='{namespace}'><ins/><x:instrText/>{body}</x:ftr>"),
        ),
        (
            "word/_rels/footer1.xml.rels",
            &format!("<Relationships><Relationship {relationship}/></Relationships>"),
        ),
    ])
}

pub(super) fn png(has_profile: bool) -> Vec<u8> {
    let mut file = Vec::new();
    let mut info = png::Info::with_size(8, 8);
    if has_profile {
        info.icc_profile = Some(vec![0; 128].into());
    }
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_image_data(&[7; 64]).unwrap();
    writer.finish().unwrap();
    file
}

/// Builds a grey square, whose Exif data has only this tag in its GPS directory.
pub(super) fn jpeg(gps_tag: u8) -> Vec<u8> {
    let segment = |marker: u8, body: &[u8]| {
        [&[0xFF, marker], &(body.len() as u16 + 2).to_be_bytes(), body].concat()
    };
    let directory = |tag: [u8; 2], value| {
        [&[0, 1][..], &tag, &[0, 4, 0, 0, 0, 1, 0, 0, 0, value], &[0; 4]].concat()
    };
    let exif = [
        &b"Exif\0\0MM\0*\0\0\0\x08"[..],
        &directory([0x88, 0x25], 26),
        &directory([0, gps_tag], 0),
    ]
    .concat();
    let one_code = |class: u8| segment(0xC4, &[&[class, 1][..], &[0; 16]].concat());
    [
        vec![0xFF, 0xD8],
        segment(0xE1, &exif),
        segment(0xDB, &[&[0][..], &[1; 64]].concat()),
        segment(0xC0, &[8, 1, 0, 1, 0, 1, 1, 0x11, 0]),
        one_code(0x00),
        one_code(0x10),
        segment(0xDA, &[1, 1, 0, 0, 63, 0]),
        // The image has 1,024 blocks, and each takes two bits.
        vec![0; 256],
        vec![0xFF, 0xD9],
    ]
    .concat()
}

pub(super) fn cut(mut file: Vec<u8>, bytes: usize) -> Vec<u8> {
    file.truncate(file.len() - bytes);
    file
}

/// Flips a bit of the byte that is `offset` bytes from the last occurrence of `mark`.
pub(super) fn flipped(mut file: Vec<u8>, mark: &[u8], offset: isize) -> Vec<u8> {
    let at = file.windows(mark.len()).rposition(|window| window == mark).unwrap();
    file[at.strict_add_signed(offset)] ^= 1;
    file
}
