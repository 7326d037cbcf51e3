//! Questions about a PDF's metadata, which is in its information dictionary and in XMP.

use lopdf::{Object, decode_text_string};

use crate::answer::{Result, any_item};
use crate::family::Family;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::xmp::{self, Property};

const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
const XMP_BASIC: &str = "http://ns.adobe.com/xap/1.0/";
const ADOBE_PDF: &str = "http://ns.adobe.com/pdf/1.3/";
const PDF_A: Property = ("http://www.aiim.org/pdfa/ns/id/", "part");
const PDF_UA: Property = ("http://www.aiim.org/pdfua/ns/id/", "part");
const PDF_X: Property = ("http://www.npes.org/pdfx/ns/id/", "GTS_PDFXVersion");
/// Factur-X, which is also ZUGFeRD from 2.1 on, then ZUGFeRD 2.0 and ZUGFeRD 1.0.
const INVOICE_LEVELS: [Property; 3] = [
    ("urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#", "ConformanceLevel"),
    ("urn:zugferd:pdfa:CrossIndustryDocument:invoice:2p0#", "ConformanceLevel"),
    ("urn:ferd:pdfa:CrossIndustryDocument:invoice:1p0#", "ConformanceLevel"),
];

pub(crate) const METADATA: Family = Family {
    manifests: include_str!("../../../manifests/pdf-metadata.toml"),
    questions: &[
        ("pdf.has-title", |file| records(file, b"Title", (DUBLIN_CORE, "title"))),
        ("pdf.has-author", |file| records(file, b"Author", (DUBLIN_CORE, "creator"))),
        ("pdf.has-subject", |file| records(file, b"Subject", (DUBLIN_CORE, "description"))),
        ("pdf.has-creator-tool", |file| records(file, b"Creator", (XMP_BASIC, "CreatorTool"))),
        ("pdf.has-producer", |file| records(file, b"Producer", (ADOBE_PDF, "Producer"))),
        ("pdf.has-creation-date", |file| records(file, b"CreationDate", (XMP_BASIC, "CreateDate"))),
        ("pdf.has-modification-date", |file| records(file, b"ModDate", (XMP_BASIC, "ModifyDate"))),
        ("pdf.has-custom-info-key", |file| ask(file, has_custom_info_key)),
        ("pdf.has-xmp-metadata", |file| ask(file, has_xmp)),
        ("pdf.declares-language", |file| ask(file, declares_language)),
        ("pdf.claims-pdfa", |file| ask(file, |pdf| xmp::has_any(pdf, &[PDF_A]))),
        ("pdf.claims-pdfua", |file| ask(file, |pdf| xmp::has_any(pdf, &[PDF_UA]))),
        ("pdf.claims-pdfx", |file| records(file, b"GTS_PDFXVersion", PDF_X)),
        ("pdf.claims-facturx", |file| ask(file, |pdf| xmp::has_any(pdf, &INVOICE_LEVELS))),
    ],
};

/// Answers whether a key of the information dictionary or a property of the XMP has a value.
fn records(file: &[u8], key: &[u8], property: Property) -> Result<bool> {
    ask(file, |pdf| {
        let in_info = pdf.unless_object_is_lost(|| {
            let info = pdf.dictionary(&pdf.document.trailer, b"Info");
            Ok(info.and_then(|info| pdf.get(info, key)).is_some_and(has_text))
        });
        let in_xmp = pdf.unless_object_is_lost(|| xmp::has_any(pdf, &[property]));
        any_item([in_info, in_xmp], |result| result)
    })
}

fn has_text(value: &Object) -> bool {
    match value {
        // Little-endian UTF-16 is not allowed, but readers accept it.
        Object::String(bytes, _) if bytes.starts_with(b"\xFF\xFE") => {
            !encoding_rs::UTF_16LE.decode(bytes).0.chars().all(xmp::is_blank)
        }
        // A string that does not decode is not blank either.
        Object::String(..) => {
            !decode_text_string(value).is_ok_and(|text| text.chars().all(xmp::is_blank))
        }
        Object::Name(name) => !name.is_empty(),
        _ => false,
    }
}

fn has_custom_info_key(pdf: &Pdf) -> Result<bool> {
    pdf.any(pdf.entries(&pdf.document.trailer, b"Info"), |(key, _)| {
        let is_standard = matches!(
            key,
            b"Title" | b"Author" | b"Subject" | b"Keywords" | b"Creator" | b"Producer"
        ) || matches!(key, b"CreationDate" | b"ModDate" | b"Trapped");
        Ok(!is_standard)
    })
}

fn has_xmp(pdf: &Pdf) -> Result<bool> {
    Ok(pdf.stream(pdf.catalog()?, b"Metadata").is_some())
}

fn declares_language(pdf: &Pdf) -> Result<bool> {
    Ok(pdf.get(pdf.catalog()?, b"Lang").is_some_and(has_text))
}
