//! Questions about XML.
//!
//! `xmlparser` splits the text into tokens, and the rules of well-formedness are checked here. The
//! other parsers would give wrong answers about a DTD: `roxmltree` ignores default attributes and
//! refuses references to parameter entities, and `quick-xml` does not read a DTD at all.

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
pub(crate) use self::prolog::is_declaration;
pub(crate) use self::svg::SVG;
use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::{decode, signature};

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
    let Ok(text) = decode_text(file) else { return Ok(false) };
    // Zero bytes show UTF-16, which needs no declaration.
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

fn decode_text(file: &[u8]) -> Result<Cow<'_, str>> {
    decode::refuse_unreadable_markup(file)?;
    // After a declaration, a zero byte is an error in XML and no sign of a binary format.
    if !signature::is_xml_declaration(decode::without_utf8_mark(file)) {
        decode::refuse_binary(file)?;
    }
    match decode::xml_text(file)? {
        Some(text) => Ok(text),
        // Invalid bytes are an error in XML, but only a file that starts with a tag is known as XML.
        None if decode::without_utf8_mark(file).trim_ascii_start().starts_with(b"<") => {
            Err(NoAnswer::MalformedXml)
        }
        None => Err(NoAnswer::UnknownEncoding),
    }
}

/// Refuses text that does not start with markup.
fn decode_markup(file: &[u8]) -> Result<Cow<'_, str>> {
    let text = decode_text(file)?;
    if text.trim_start().starts_with('<') { Ok(text) } else { Err(NoAnswer::OtherFormat) }
}

fn check(prolog: &Prolog<'_>) -> Result<Findings> {
    content::walk(prolog, &mut |_, _| {})
}

pub(crate) fn zero_if_malformed(answer: Result<bool>) -> Result<bool> {
    if answer == Err(NoAnswer::MalformedXml) { Ok(false) } else { answer }
}

fn is_well_formed(file: &[u8]) -> Result<bool> {
    let text = decode_text(file)?;
    let findings = check(&Prolog::read(&text)?)?;
    if findings.uses_undeclared_entity && !findings.breaks_namespace_rules {
        return Err(NoAnswer::Unsupported("an entity that is declared in another file"));
    }
    Ok(!findings.breaks_namespace_rules)
}

fn ask_prolog(file: &[u8], question: fn(&Prolog<'_>) -> bool) -> Result<bool> {
    let text = decode_markup(file)?;
    let prolog = Prolog::read(&text)?;
    match check(&prolog) {
        // The prolog has been read, so the answer holds even if the entities expand too far.
        Ok(_) | Err(NoAnswer::LimitExceeded) => Ok(question(&prolog)),
        Err(reason) => Err(reason),
    }
}
