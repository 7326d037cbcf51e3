//! Questions about XML.

use roxmltree::{Document, Error as XmlError, ParsingOptions};

use crate::answer::{NoAnswer, Result};
use crate::decode;
use crate::family::Family;

pub(crate) const XML: Family = Family {
    manifests: include_str!("../manifests/xml.toml"),
    questions: &[("xml.well-formed", is_well_formed)],
};

fn is_well_formed(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    let Some(text) = decode::xml_text(file)? else {
        // Invalid bytes are an error in XML. But unless the markup is ASCII, the file may declare
        // its encoding in a form that cannot be read here, such as EBCDIC.
        if file.trim_ascii_start().starts_with(b"<") {
            return Ok(false);
        }
        return Err(NoAnswer::UnknownEncoding);
    };
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    match Document::parse_with_options(&text, options) {
        Ok(_) => Ok(true),
        Err(error) if may_be_parser_limitation(&error, &text) => {
            Err(NoAnswer::Unsupported("all of the DTD"))
        }
        Err(_) => Ok(false),
    }
}

/// Returns whether the parser could report this error for a document that is well-formed.
fn may_be_parser_limitation(error: &XmlError, text: &str) -> bool {
    match error {
        // The entity may be declared in an external DTD, which the parser does not read.
        XmlError::UnknownEntityReference(..) => text.contains("<!DOCTYPE"),
        XmlError::NodesLimitReached
        | XmlError::AttributesLimitReached
        | XmlError::NamespacesLimitReached
        | XmlError::EntityReferenceLoop(_) => true,
        // The parser wrongly ends an ATTLIST declaration at a `>` inside a default value.
        _ => text.contains("<!ATTLIST"),
    }
}
