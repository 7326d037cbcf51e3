//! Checks a part against the rules of XML 1.0 and of namespaces that `quick-xml` leaves out.
//!
//! The check in [`crate::xml`] needs the whole text in memory, and no crate checks a stream this
//! strictly. The two checks share the rules for characters, names and the declaration.

use std::io::Read;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{NamespaceResolver, QName, ResolveResult};
use xmlparser::{XmlByteExt, XmlCharExt};

use super::markup::{Tokens, expand};
use crate::answer::{NoAnswer, Result};
use crate::xml;

pub(super) fn is_well_formed(part: &mut dyn Read) -> Result<bool> {
    xml::zero_if_malformed(check(part))
}

fn check(part: &mut dyn Read) -> Result<bool> {
    let mut tokens = Tokens::new(part)?;
    let mut buffer = Vec::new();
    let mut is_first_token = true;
    let mut root_count = 0;
    loop {
        let event = tokens.next(&mut buffer)?;
        let depth = tokens.resolver().level();
        let is_valid = match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                root_count += usize::from(depth == 1);
                is_valid_tag(tag, tokens.resolver())?
            }
            Event::End(_) => true,
            Event::Text(text) if depth == 0 => text.bytes().all(|byte| byte.is_xml_space()),
            Event::Text(text) => has_valid_characters(text) && !text.contains("]]>"),
            Event::CData(text) => depth > 0 && has_valid_characters(text),
            Event::GeneralRef(reference) => depth > 0 && has_valid_characters(&expand(reference)?),
            Event::Comment(text) => has_valid_characters(text),
            Event::PI(instruction) => {
                let target = instruction.target();
                is_name(target)
                    && !target.eq_ignore_ascii_case("xml")
                    && has_valid_characters(instruction.content())
            }
            Event::Decl(declaration) => is_first_token && xml::is_declaration(declaration),
            Event::DocType(_) => root_count == 0,
            Event::Eof => return Ok(depth == 0 && root_count == 1),
        };
        if !is_valid {
            return Ok(false);
        }
        is_first_token = false;
    }
}

fn is_valid_tag(tag: &BytesStart<'_>, resolver: &NamespaceResolver) -> Result<bool> {
    if !is_valid_name(tag.name(), resolver) || !are_attributes_delimited(tag.attributes_raw()) {
        return Ok(false);
    }
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(|_| NoAnswer::MalformedXml)?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        if !is_valid_name(attribute.key, resolver) || !has_valid_characters(&value) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns whether no value holds a `<`, and white space follows each value but the last.
fn are_attributes_delimited(attributes: &str) -> bool {
    let mut open_quote = None;
    let mut has_value_ended = false;
    for byte in attributes.bytes() {
        if byte == b'<' || (has_value_ended && !byte.is_xml_space()) {
            return false;
        }
        has_value_ended = open_quote == Some(byte);
        if has_value_ended {
            open_quote = None;
        } else if open_quote.is_none() && matches!(byte, b'"' | b'\'') {
            open_quote = Some(byte);
        }
    }
    true
}

/// Returns whether a name is spelt as XML allows, and its prefix has been declared.
fn is_valid_name(name: QName<'_>, resolver: &NamespaceResolver) -> bool {
    let (local_name, prefix) = name.decompose();
    let is_prefix_valid = prefix.is_none_or(|prefix| {
        is_name(prefix.into_inner())
            && !matches!(resolver.resolve_prefix(Some(prefix), false), ResolveResult::Unknown(_))
    });
    is_prefix_valid && is_name(local_name.into_inner())
}

/// Returns whether this is a name with no prefix.
fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_xml_name_start())
        && name.chars().all(|character| character != ':' && character.is_xml_name())
}

fn has_valid_characters(text: &str) -> bool {
    text.chars().all(|character| character.is_xml_char())
}
