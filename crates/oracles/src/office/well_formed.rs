//! Checks a part against the rules of XML 1.0 and of namespaces that the tokenizer leaves out.

use std::io::Read;

use quick_xml::XmlVersion;
use quick_xml::events::attributes::{Attribute, Attributes};
use quick_xml::events::{BytesDecl, BytesStart, Event};
use quick_xml::name::{NamespaceResolver, QName, ResolveResult};

use super::markup::{Fault, Tokens, expand};
use crate::answer::Result;

pub(super) fn is_well_formed(part: &mut dyn Read) -> Result<bool> {
    match check(part) {
        Ok(is_well_formed) => Ok(is_well_formed),
        Err(Fault::Malformed) => Ok(false),
        Err(Fault::Unread(reason)) => Err(reason),
    }
}

fn check(part: &mut dyn Read) -> Result<bool, Fault> {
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
            Event::Text(text) if depth == 0 => text.chars().all(is_space),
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
            Event::Decl(declaration) => is_first_token && is_valid_declaration(declaration)?,
            Event::DocType(_) => root_count == 0,
            Event::Eof => return Ok(depth == 0 && root_count == 1),
        };
        if !is_valid {
            return Ok(false);
        }
        is_first_token = false;
    }
}

fn is_valid_declaration(declaration: &BytesDecl<'_>) -> Result<bool, Fault> {
    let mut names = Vec::new();
    for attribute in Attributes::new(declaration, "xml".len()) {
        let Attribute { key, value } = attribute.map_err(|_| Fault::Malformed)?;
        let is_valid = match key.into_inner() {
            "version" => value.strip_prefix("1.").is_some_and(|minor| minor.parse::<u8>().is_ok()),
            "encoding" => value.is_ascii() && is_name(&value),
            "standalone" => value == "yes" || value == "no",
            _ => false,
        };
        if !is_valid {
            return Ok(false);
        }
        names.push(key.into_inner());
    }
    let is_in_order =
        matches!(names[..], ["version"] | ["version", _] | ["version", "encoding", _]);
    Ok(is_in_order && are_attributes_delimited(declaration))
}

fn is_valid_tag(tag: &BytesStart<'_>, resolver: &NamespaceResolver) -> Result<bool, Fault> {
    if !is_valid_name(tag.name(), resolver) || !are_attributes_delimited(tag.attributes_raw()) {
        return Ok(false);
    }
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(|_| Fault::Malformed)?;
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
        if byte == b'<' || (has_value_ended && !is_space(char::from(byte))) {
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

fn is_name(name: &str) -> bool {
    let mut characters = name.chars();
    characters.next().is_some_and(may_start_name) && characters.all(may_continue_name)
}

fn may_start_name(character: char) -> bool {
    matches!(character,
        'a'..='z' | 'A'..='Z' | '_' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}'
        | '\u{F8}'..='\u{2FF}' | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}'
        | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}'
        | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

fn may_continue_name(character: char) -> bool {
    may_start_name(character)
        || matches!(character,
            '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

fn has_valid_characters(text: &str) -> bool {
    text.chars().all(|character| {
        is_space(character) || matches!(character, ' '..='\u{FFFD}' | '\u{10000}'..)
    })
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}
