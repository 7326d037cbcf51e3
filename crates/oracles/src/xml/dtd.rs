//! Reads a DOCTYPE and its internal subset, by the grammar of XML 1.0. The tokenizer's own reading
//! refuses references to parameter entities, and ends a declaration at a `>` inside quotes.

use std::collections::HashMap;

use xmlparser::{Reference, Stream, XmlCharExt};

use super::syntax::{
    Expansions, MAX_NESTING, literal, require, skip, skip_comment_or_instruction, split_reference,
};
use crate::answer::{NoAnswer, Result};

#[derive(Clone)]
pub(super) enum Entity {
    /// Its replacement text.
    Internal(String),
    External,
    /// An external entity that is not XML, which content may not refer to.
    Unparsed,
}

/// An attribute that an element has even where the document leaves it out.
pub(super) struct DefaultAttribute {
    pub(super) name: String,
    pub(super) value: String,
}

#[derive(Default)]
pub(super) struct Dtd {
    pub(super) is_standalone: bool,
    pub(super) declares_external_entity: bool,
    pub(super) entities: HashMap<String, Entity>,
    /// By the name of the element.
    pub(super) defaults: HashMap<String, Vec<DefaultAttribute>>,
    parameter_entities: HashMap<String, Entity>,
    has_unread_part: bool,
    expansions: Expansions,
}

impl Dtd {
    /// Returns whether an entity that is not declared here may be declared in another file.
    pub(super) fn may_declare_more(&self) -> bool {
        self.has_unread_part && !self.is_standalone
    }

    /// Reads what follows `<!DOCTYPE`.
    pub(super) fn read_doctype(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        spaced_name(stream)?;
        stream.skip_spaces();
        self.has_unread_part = skip_external_id(stream)?;
        stream.skip_spaces();
        if skip(stream, "[") {
            self.read_declarations(stream)?;
            stream.consume_byte(b']')?;
        }
        close(stream)
    }

    fn read_declarations(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        loop {
            stream.skip_spaces();
            if skip(stream, "<!ENTITY") {
                self.read_entity(stream)?;
            } else if skip(stream, "<!ATTLIST") {
                self.read_attribute_list(stream)?;
            } else if skip(stream, "<!ELEMENT") {
                skip_element(stream)?;
            } else if skip(stream, "<!NOTATION") {
                skip_notation(stream)?;
            } else if skip(stream, "%") {
                let name = stream.consume_name()?;
                stream.consume_byte(b';')?;
                self.include(name.as_str())?;
            } else if !skip_comment_or_instruction(stream)? {
                return Ok(());
            }
        }
    }

    /// Reads the declarations in a parameter entity.
    fn include(&mut self, name: &str) -> Result<()> {
        let Some(Entity::Internal(text)) = self.parameter_entities.get(name).cloned() else {
            self.has_unread_part = true;
            return require(self.parameter_entities.contains_key(name) || !self.is_standalone);
        };
        self.expansions.enter(name, &text)?;
        let mut stream = Stream::from(text.as_str());
        self.read_declarations(&mut stream)?;
        self.expansions.leave();
        require(stream.at_end())
    }

    fn read_entity(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        stream.consume_spaces()?;
        let is_parameter = skip(stream, "%");
        let name =
            if is_parameter { spaced_name(stream)? } else { stream.consume_name()?.as_str() };
        stream.consume_spaces()?;
        let mut entity = Entity::External;
        if skip_external_id(stream)? {
            self.declares_external_entity = true;
            if skip_any_spaces(stream) && !is_parameter && skip(stream, "NDATA") {
                spaced_name(stream)?;
                entity = Entity::Unparsed;
            }
        } else {
            entity = Entity::Internal(replacement_text(literal(stream)?)?);
        }
        let declared = if is_parameter { &mut self.parameter_entities } else { &mut self.entities };
        // The first declaration of a name is the one that counts.
        declared.entry(name.to_owned()).or_insert(entity);
        close(stream)
    }

    fn read_attribute_list(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        let element = spaced_name(stream)?;
        while skip_any_spaces(stream) && !stream.starts_with(b">") {
            let name = stream.consume_name()?.to_string();
            stream.consume_spaces()?;
            skip_attribute_type(stream)?;
            stream.consume_spaces()?;
            if skip(stream, "#REQUIRED") || skip(stream, "#IMPLIED") {
                continue;
            }
            if skip(stream, "#FIXED") {
                stream.consume_spaces()?;
            }
            let value = literal(stream)?.to_owned();
            let defaults = self.defaults.entry(element.to_owned()).or_default();
            defaults.push(DefaultAttribute { name, value });
        }
        close(stream)
    }
}

/// Replaces references to characters. References to entities wait until the entity is used.
fn replacement_text(mut value: &str) -> Result<String> {
    // The internal subset allows no parameter entity inside a declaration.
    require(!value.contains('%'))?;
    let mut text = String::new();
    while let Some((before, from_reference)) = value.find('&').map(|at| value.split_at(at)) {
        let (reference, rest) = split_reference(from_reference)?;
        text.push_str(before);
        match reference {
            Reference::Char(character) if from_reference.starts_with("&#") => text.push(character),
            _ => text.push_str(from_reference.strip_suffix(rest).unwrap_or_default()),
        }
        value = rest;
    }
    Ok(text + value)
}

/// Returns whether there was one to skip.
fn skip_external_id(stream: &mut Stream<'_>) -> Result<bool> {
    if !skip_public_id(stream)? && !skip(stream, "SYSTEM") {
        return Ok(false);
    }
    stream.consume_spaces()?;
    literal(stream)?;
    Ok(true)
}

fn skip_public_id(stream: &mut Stream<'_>) -> Result<bool> {
    if !skip(stream, "PUBLIC") {
        return Ok(false);
    }
    stream.consume_spaces()?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c);
    require(literal(stream)?.chars().all(is_allowed))?;
    Ok(true)
}

fn skip_notation(stream: &mut Stream<'_>) -> Result<()> {
    spaced_name(stream)?;
    stream.consume_spaces()?;
    if !skip_public_id(stream)? {
        require(skip_external_id(stream)?)?;
    } else if skip_any_spaces(stream) && !stream.starts_with(b">") {
        literal(stream)?;
    }
    close(stream)
}

fn skip_attribute_type(stream: &mut Stream<'_>) -> Result<()> {
    if skip(stream, "NOTATION") {
        stream.consume_spaces()?;
    } else if !stream.starts_with(b"(") {
        let name = stream.consume_name()?.as_str();
        let known = "CDATA ID IDREF IDREFS ENTITY ENTITIES NMTOKEN NMTOKENS";
        return require(known.split(' ').any(|known| known == name));
    }
    stream.consume_byte(b'(')?;
    loop {
        stream.skip_spaces();
        require(!stream.consume_chars(|_, c| c.is_xml_name())?.is_empty())?;
        stream.skip_spaces();
        if !skip(stream, "|") {
            return Ok(stream.consume_byte(b')')?);
        }
    }
}

fn skip_element(stream: &mut Stream<'_>) -> Result<()> {
    spaced_name(stream)?;
    stream.consume_spaces()?;
    if skip(stream, "EMPTY") || skip(stream, "ANY") {
        return close(stream);
    }
    stream.consume_byte(b'(')?;
    stream.skip_spaces();
    if skip(stream, "#PCDATA") {
        skip_mixed_content(stream)?;
    } else {
        skip_group(stream, 0)?;
        skip_repetition(stream);
    }
    close(stream)
}

/// Skips what follows `(#PCDATA`.
fn skip_mixed_content(stream: &mut Stream<'_>) -> Result<()> {
    let mut has_names = false;
    stream.skip_spaces();
    while skip(stream, "|") {
        stream.skip_spaces();
        stream.skip_name()?;
        stream.skip_spaces();
        has_names = true;
    }
    require(skip(stream, ")*") || (!has_names && skip(stream, ")")))
}

/// Skips what follows the `(` of a choice or a sequence.
fn skip_group(stream: &mut Stream<'_>, depth: usize) -> Result<()> {
    if depth == MAX_NESTING {
        return Err(NoAnswer::LimitExceeded);
    }
    let mut first_separator = None;
    loop {
        stream.skip_spaces();
        if skip(stream, "(") {
            skip_group(stream, depth + 1)?;
        } else {
            stream.skip_name()?;
        }
        skip_repetition(stream);
        stream.skip_spaces();
        if skip(stream, ")") {
            return Ok(());
        }
        let separator = *first_separator.get_or_insert(stream.curr_byte()?);
        require(matches!(separator, b'|' | b','))?;
        stream.consume_byte(separator)?;
    }
}

fn skip_repetition(stream: &mut Stream<'_>) {
    if matches!(stream.curr_byte(), Ok(b'?' | b'*' | b'+')) {
        stream.advance(1);
    }
}

/// Returns whether there were any.
fn skip_any_spaces(stream: &mut Stream<'_>) -> bool {
    let has_space = stream.starts_with_space();
    stream.skip_spaces();
    has_space
}

fn spaced_name<'a>(stream: &mut Stream<'a>) -> Result<&'a str> {
    stream.consume_spaces()?;
    Ok(stream.consume_name()?.as_str())
}

fn close(stream: &mut Stream<'_>) -> Result<()> {
    stream.skip_spaces();
    Ok(stream.consume_byte(b'>')?)
}
