//! Questions about HTML.

mod tokens;

use html5gum::Token;

use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::{decode, signature};

/// The elements that pages, error messages and exported tables start with.
const OPENING_ELEMENTS: &str = "html head body title meta link base style script noscript iframe \
    frameset form table thead tbody tr div span p pre center font h1 h2 h3 h4 h5 h6 b strong \
    br hr img ul ol nav main";

/// Switches ISO-2022 text to characters of two bytes, either of which can look like markup.
const ISO_2022_SHIFT: &[u8] = b"\x1B$";

pub(crate) const HTML: Family = Family {
    manifests: include_str!("../../manifests/html.toml"),
    questions: &[
        ("html.has-form-element", |file| has_element(file, b"form")),
        ("html.has-iframe-element", |file| has_element(file, b"iframe")),
        ("html.has-script-element", |file| has_element(file, b"script")),
    ],
};

/// Returns whether the first thing after white space and comments is HTML.
pub(crate) fn starts_as_html(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    // XML has its own `<table>` and `<title>`, so after a declaration only `<html>` counts.
    let is_xml = signature::is_xml_declaration(text);
    let names = if is_xml { "html" } else { OPENING_ELEMENTS };
    let verdict = |token: &Token| match token {
        Token::Doctype(doctype) => Some(doctype.name.as_slice() == b"html"),
        // `<a>` is also a usual root for a small XML document.
        Token::StartTag(tag) if tag.name.as_slice() == b"a" => {
            Some(!is_xml && tag.attributes.contains_key(b"href".as_slice()))
        }
        Token::StartTag(tag) => Some(is_among(&tag.name, names)),
        Token::String(text) if text.trim_ascii().is_empty() => None,
        Token::Comment(_) | Token::ProcessingInstruction(_) | Token::Error(_) => None,
        Token::String(_) | Token::EndTag(_) => Some(false),
    };
    text.starts_with(b"<") && tokens::find_map(text, false, verdict) == Some(true)
}

fn has_element(file: &[u8], name: &[u8]) -> Result<bool> {
    match decode::plain_text(file) {
        Ok(text) => has_start_tag(text.as_bytes(), name),
        // Markup is the same bytes in each encoding that extends ASCII, so none has to be chosen.
        Err(NoAnswer::UnknownEncoding) if !file.contains(&0) => has_start_tag(file, name),
        Err(reason) => Err(reason),
    }
}

fn has_start_tag(page: &[u8], name: &[u8]) -> Result<bool> {
    if memchr::memmem::find(page, ISO_2022_SHIFT).is_some() {
        return Err(NoAnswer::UnknownEncoding);
    }
    let mut has_markup = false;
    let found = tokens::find_map(page, signature::is_xml_declaration(page), |token| {
        has_markup |= matches!(token, Token::StartTag(_) | Token::Doctype(_) | Token::Comment(_));
        matches!(token, Token::StartTag(tag) if tag.name.as_slice() == name).then_some(())
    });
    if has_markup { Ok(found.is_some()) } else { Err(NoAnswer::OtherFormat) }
}

/// The names are in one string, since a table of them would be relocated at every launch.
fn is_among(name: &[u8], names: &str) -> bool {
    names.split(' ').any(|listed| listed.as_bytes().eq_ignore_ascii_case(name))
}
