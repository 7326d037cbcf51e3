//! Questions about XML.

mod content;
mod dtd;
mod namespaces;
mod prolog;
mod svg;
mod syntax;

use std::borrow::Cow;

use xmlparser::{ElementEnd, Token};

use self::content::Findings;
use self::prolog::Prolog;
pub(crate) use self::prolog::starts_with_declaration;
pub(crate) use self::svg::SVG;
use crate::answer::{NoAnswer, Result};
use crate::decode;
use crate::family::Family;

/// The names of UTF-8, US-ASCII and ISO-8859-1.
const STRICT_ENCODINGS: [&str; 5] = ["utf-8", "us-ascii", "ascii", "iso-8859-1", "latin1"];

pub(crate) const XML: Family = Family {
    manifests: include_str!("../../manifests/xml.toml"),
    questions: &[
        ("xml.well-formed", |file| zero_if_malformed(is_well_formed(file))),
        ("xml.has-doctype", |file| ask_prolog(file, |prolog| prolog.has_doctype)),
        ("xml.has-external-entity", |file| {
            ask_prolog(file, |prolog| prolog.dtd.declares_external_entity)
        }),
    ],
};

/// Answers 0 for whatever a plain parser refuses, another format included.
pub(crate) fn is_strictly_well_formed(file: &[u8]) -> Result<bool> {
    let Ok(text) = text(file) else { return Ok(false) };
    // Of the files that decode, only those in UTF-16 have zero bytes.
    if file.contains(&0) {
        return Ok(false);
    }
    zero_if_malformed(Prolog::read(&text).and_then(|mut prolog| {
        let encoding = prolog.encoding.unwrap_or("utf-8").to_ascii_lowercase();
        // Without their declarations, entities are refused before they can be expanded.
        prolog.dtd.entities.clear();
        Ok(STRICT_ENCODINGS.contains(&encoding.as_str()) && !check(&prolog)?.uses_entity)
    }))
}

/// Returns whether the text reads as XML up to the end of some element. A table with headings such
/// as `<DATE>,<TIME>` also starts with a tag, but closes none.
pub(crate) fn starts_as_xml(text: &str) -> bool {
    let Ok(prolog) = Prolog::read(text) else { return false };
    let mut tokens = content::tokens(prolog.body).map_while(Result::ok);
    matches!(tokens.next(), Some(Token::ElementStart { .. }))
        && tokens
            .any(|token| matches!(token, Token::ElementEnd { end, .. } if end != ElementEnd::Open))
}

fn text(file: &[u8]) -> Result<Cow<'_, str>> {
    decode::refuse_binary(file)?;
    match decode::xml_text(file)? {
        Some(text) => Ok(text),
        // Invalid bytes are an error in XML. But unless the markup is ASCII, the file may declare
        // its encoding in a form that cannot be read here, such as EBCDIC.
        None if without_utf8_mark(file).trim_ascii_start().starts_with(b"<") => {
            Err(NoAnswer::Damaged)
        }
        None => Err(NoAnswer::UnknownEncoding),
    }
}

fn without_utf8_mark(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file)
}

/// Decodes a file for a question that is only about XML.
fn markup(file: &[u8]) -> Result<Cow<'_, str>> {
    let text = text(file)?;
    if text.trim_start().starts_with('<') { Ok(text) } else { Err(NoAnswer::OtherFormat) }
}

fn check(prolog: &Prolog<'_>) -> Result<Findings> {
    content::walk(prolog, &mut |_, _| {})
}

fn zero_if_malformed(answer: Result<bool>) -> Result<bool> {
    if answer == Err(NoAnswer::Damaged) { Ok(false) } else { answer }
}

fn is_well_formed(file: &[u8]) -> Result<bool> {
    let text = text(file)?;
    let findings = check(&Prolog::read(&text)?)?;
    if findings.uses_undeclared_entity && !findings.breaks_namespace_rules {
        return Err(NoAnswer::Unsupported("all of the DTD"));
    }
    Ok(!findings.breaks_namespace_rules)
}

fn ask_prolog(file: &[u8], question: fn(&Prolog<'_>) -> bool) -> Result<bool> {
    let text = markup(file)?;
    let prolog = Prolog::read(&text)?;
    match check(&prolog) {
        // Entities that expand without end are a reason to ask, and do not change the answer.
        Ok(_) | Err(NoAnswer::LimitExceeded) => Ok(question(&prolog)),
        Err(reason) => Err(reason),
    }
}
