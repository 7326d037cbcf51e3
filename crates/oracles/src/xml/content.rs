//! Checks an XML document from its root on, and shows each element to a visitor. No tree is built,
//! so a large or deep document takes little memory and no stack.

use std::borrow::Cow;

use xmlparser::{ElementEnd, Reference, Stream, Token, Tokenizer};

use super::dtd::{Dtd, Entity};
use super::namespaces::{Name, Namespaces};
use super::prolog::Prolog;
use super::syntax::{Expansions, require, skip_comment_or_instruction, split_reference};
use crate::answer::{NoAnswer, Result};

const MAX_DEPTH: usize = 1 << 20;

pub(super) struct Element<'a> {
    pub(super) name: Name<'a>,
    /// Each value has its references replaced.
    pub(super) attributes: Vec<(Name<'a>, Cow<'a, str>)>,
}

/// Gets each element with its namespace, in the document's order.
pub(super) type Visitor<'v> = &'v mut dyn FnMut(&Element<'_>, &str);

/// What was met in a document that has no syntax error.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) breaks_namespace_rules: bool,
    /// It refers to an entity other than the five that XML predefines.
    pub(super) uses_entity: bool,
    /// It refers to an entity whose text is in another file.
    pub(super) uses_unread_entity: bool,
    /// It refers to an entity that only another file could declare.
    pub(super) uses_undeclared_entity: bool,
}

pub(super) fn walk(prolog: &Prolog<'_>, visit: Visitor<'_>) -> Result<Findings> {
    let mut walker = Walker {
        dtd: &prolog.dtd,
        visit,
        open: Vec::new(),
        has_root: false,
        namespaces: Namespaces::default(),
        expansions: Expansions::default(),
        findings: Findings::default(),
    };
    for default in prolog.dtd.defaults.values().flatten() {
        walker.attribute_value(&default.value)?;
    }
    walker.content(prolog.body)?;
    require(walker.has_root)?;
    Ok(walker.findings)
}

pub(super) fn tokens(content: &str) -> Tokenizer<'_> {
    Tokenizer::from_fragment(content, 0..content.len())
}

/// The tokenizer reads the name `:a` as `a`.
fn has_empty_prefix(token: &Token<'_>) -> bool {
    let has_name = matches!(
        token,
        Token::ElementStart { .. } | Token::Attribute { .. } | Token::ElementEnd { .. }
    );
    has_name && token.span().as_str().trim_start_matches(['<', '/']).starts_with(':')
}

struct Walker<'a, 'v> {
    dtd: &'a Dtd,
    visit: Visitor<'v>,
    /// Each open element, with the number of namespace declarations outside it.
    open: Vec<(Name<'a>, usize)>,
    has_root: bool,
    namespaces: Namespaces<'a>,
    expansions: Expansions,
    findings: Findings,
}

impl<'a> Walker<'a, '_> {
    /// Walks the document or an entity's text. Each must close exactly the elements that it opens.
    fn content(&mut self, content: &'a str) -> Result<()> {
        let depth = self.open.len();
        let mut unfinished_tag = None;
        for token in tokens(content) {
            let token = token?;
            require(!has_empty_prefix(&token))?;
            match token {
                Token::ElementStart { span, .. } => {
                    let written = span.as_str().trim_start_matches('<');
                    let element = Element { name: Name::parse(written), attributes: Vec::new() };
                    unfinished_tag = Some((written, element));
                }
                Token::Attribute { prefix, local, value, .. } => {
                    let name = Name { prefix: prefix.as_str(), local: local.as_str() };
                    let (_, element) = unfinished_tag.as_mut().ok_or(NoAnswer::MalformedXml)?;
                    element.attributes.push((name, self.attribute_value(value.as_str())?));
                }
                Token::ElementEnd { end: ElementEnd::Close(prefix, local), .. } => {
                    require(self.open.len() > depth)?;
                    self.close(Name { prefix: prefix.as_str(), local: local.as_str() })?;
                }
                Token::ElementEnd { end, .. } => {
                    let (written, mut element) =
                        unfinished_tag.take().ok_or(NoAnswer::MalformedXml)?;
                    self.complete_attributes(written, &mut element)?;
                    self.open(&element)?;
                    if end == ElementEnd::Empty {
                        self.close(element.name)?;
                    }
                }
                Token::Text { text } => self.text(text.as_str())?,
                Token::Cdata { .. } => require(!self.open.is_empty())?,
                Token::ProcessingInstruction { span, .. } => {
                    // The tokenizer does not check an instruction's target.
                    skip_comment_or_instruction(&mut Stream::from(span.as_str()))?;
                }
                _ => {}
            }
        }
        require(unfinished_tag.is_none() && self.open.len() == depth)
    }

    /// Refuses a repeated attribute, and adds those that the DTD supplies.
    fn complete_attributes(&mut self, written: &str, element: &mut Element<'a>) -> Result<()> {
        let attributes = &mut element.attributes;
        attributes.sort_unstable_by_key(|(name, _)| *name);
        require(attributes.is_sorted_by(|(first, _), (second, _)| first < second))?;
        for default in self.dtd.defaults.get(written).into_iter().flatten() {
            let name = Name::parse(&default.name);
            if let Err(place) = attributes.binary_search_by_key(&name, |(name, _)| *name) {
                attributes.insert(place, (name, self.attribute_value(&default.value)?));
            }
        }
        Ok(())
    }

    fn open(&mut self, element: &Element<'a>) -> Result<()> {
        require(!self.has_root || !self.open.is_empty())?;
        if self.open.len() == MAX_DEPTH {
            return Err(NoAnswer::LimitExceeded);
        }
        self.has_root = true;
        self.open.push((element.name, self.namespaces.count()));
        if !self.apply_namespaces(element) {
            self.findings.breaks_namespace_rules = true;
        }
        (self.visit)(element, self.namespaces.resolve(element.name.prefix).unwrap_or_default());
        Ok(())
    }

    /// Applies the element's declarations. Returns whether it keeps the rules for namespaces.
    fn apply_namespaces(&mut self, element: &Element<'a>) -> bool {
        let mut is_valid = true;
        for (name, value) in &element.attributes {
            if let Some(prefix) = name.declared_prefix() {
                is_valid &= self.namespaces.declare(prefix, value);
            }
        }
        let mut qualified = Vec::new();
        for (name, _) in &element.attributes {
            if !matches!(name.prefix, "" | "xmlns") {
                let Some(namespace) = self.namespaces.resolve(name.prefix) else { return false };
                qualified.push((namespace, name.local));
            }
        }
        qualified.sort_unstable();
        let are_distinct = qualified.is_sorted_by(|first, second| first < second);
        is_valid && are_distinct && self.namespaces.resolve(element.name.prefix).is_some()
    }

    fn close(&mut self, name: Name<'_>) -> Result<()> {
        let (opened, outer_declarations) = self.open.pop().ok_or(NoAnswer::MalformedXml)?;
        self.namespaces.truncate(outer_declarations);
        require(opened == name)
    }

    fn text(&mut self, mut text: &'a str) -> Result<()> {
        require(!self.open.is_empty() || text.trim_ascii().is_empty())?;
        while let Some((_, from_reference)) = text.find('&').map(|at| text.split_at(at)) {
            let (reference, rest) = split_reference(from_reference)?;
            if let Reference::Entity(name) = reference
                && let Some(replacement) = self.replacement(name)?
            {
                self.expansions.enter(name, replacement)?;
                self.content(replacement)?;
                self.expansions.leave();
            }
            text = rest;
        }
        Ok(())
    }

    fn attribute_value(&mut self, mut text: &'a str) -> Result<Cow<'a, str>> {
        require(!text.contains('<'))?;
        let mut value = Cow::Borrowed("");
        while let Some((before, from_reference)) = text.find('&').map(|at| text.split_at(at)) {
            let (reference, rest) = split_reference(from_reference)?;
            value += before;
            match reference {
                Reference::Char(character) => value.to_mut().push(character),
                Reference::Entity(name) => {
                    require(!matches!(self.dtd.entities.get(name), Some(Entity::External)))?;
                    let replacement = self.replacement(name)?.unwrap_or_default();
                    self.expansions.enter(name, replacement)?;
                    value += self.attribute_value(replacement)?;
                    self.expansions.leave();
                }
            }
            text = rest;
        }
        Ok(value + text)
    }

    /// Returns an entity's text, or `None` if that is not in this file.
    fn replacement(&mut self, name: &str) -> Result<Option<&'a str>> {
        self.findings.uses_entity = true;
        match self.dtd.entities.get(name) {
            Some(Entity::Internal(text)) => return Ok(Some(text)),
            Some(Entity::External) => {}
            None if self.dtd.may_declare_more() => self.findings.uses_undeclared_entity = true,
            None | Some(Entity::Unparsed) => return Err(NoAnswer::MalformedXml),
        }
        self.findings.uses_unread_entity = true;
        Ok(None)
    }
}
