//! Streams the XML of one part, since a sheet's XML may be larger than an oracle's memory.

use std::borrow::Cow;
use std::io::{BufReader, Cursor, Read, Take};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::name::{NamespaceError, NamespaceResolver, QName, ResolveResult};
use quick_xml::{Error as XmlError, NsReader, XmlVersion};

use crate::answer::{NoAnswer, Result};
use crate::decode;

const MAX_PART_BYTES: u64 = 4 << 30;
/// The limit for a part that is not in UTF-8, which is decoded in one piece.
const MAX_RECODED_PART_BYTES: u64 = 128 << 20;
/// The limit for one tag, or one stretch of text.
const MAX_TOKEN_BYTES: u64 = 64 << 20;
const MAX_DEPTH: u16 = 4096;
/// How far into a part its XML declaration is looked for.
const HEAD_BYTES: u64 = 1024;
const BUFFER_BYTES: usize = 64 << 10;

/// The namespaces that a question needs. A transitional namespace and its strict twin are one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Vocabulary {
    Word,
    Spreadsheet,
    Presentation,
    Drawing,
    Math,
    Vml,
    /// The attributes that refer to a relationship.
    References,
    OdfManifest,
    /// No namespace, as for an attribute with no prefix.
    Unqualified,
    Other,
}

/// What a walk through a part meets.
pub(super) enum Node<'a> {
    Start(Element<'a>),
    End(Vocabulary, &'a str),
    /// A piece of text. One element's text may come in several pieces.
    Text(&'a str),
}

pub(super) struct Element<'a> {
    pub(super) vocabulary: Vocabulary,
    /// The name without its prefix.
    pub(super) name: &'a str,
    tag: &'a BytesStart<'a>,
    resolver: &'a NamespaceResolver,
}

/// A part's tokens, within the limits.
pub(super) struct Tokens<'a> {
    reader: NsReader<Take<BufReader<Box<dyn Read + 'a>>>>,
}

/// Passes each node to `test`, until it returns true. Returns whether it did.
///
/// An error that leaves the structure clear, such as a control character, does not end the walk.
pub(super) fn any_node(
    part: &mut dyn Read,
    test: &mut dyn FnMut(Node<'_>) -> Result<bool>,
) -> Result<bool> {
    let mut tokens = Tokens::new(part)?;
    let mut buffer = Vec::new();
    let mut has_root = false;
    loop {
        let event = tokens.next(&mut buffer)?;
        let resolver = tokens.resolver();
        let is_found = match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                has_root = true;
                let (vocabulary, name) = resolve(tag.name(), resolver)?;
                test(Node::Start(Element { vocabulary, name, tag, resolver }))?
                    || (matches!(event, Event::Empty(_)) && test(Node::End(vocabulary, name))?)
            }
            Event::End(tag) => {
                let (vocabulary, name) = resolve(tag.name(), resolver)?;
                test(Node::End(vocabulary, name))?
            }
            Event::Text(text) => test(Node::Text(&text.xml10_content()))?,
            Event::CData(text) => test(Node::Text(&text.xml10_content()))?,
            Event::GeneralRef(reference) => test(Node::Text(&expand(reference)?))?,
            Event::Eof if has_root && resolver.level() == 0 => return Ok(false),
            Event::Eof => return Err(NoAnswer::MalformedXml),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => false,
        };
        if is_found {
            return Ok(true);
        }
    }
}

/// Returns the text that a reference such as `&amp;` or `&#10;` stands for.
pub(super) fn expand(reference: &BytesRef<'_>) -> Result<Cow<'static, str>> {
    match reference.resolve_char_ref()? {
        Some(character) => Ok(character.to_string().into()),
        None => resolve_xml_entity(reference).map(Cow::from).ok_or(NoAnswer::MalformedXml),
    }
}

fn resolve<'a>(name: QName<'a>, resolver: &NamespaceResolver) -> Result<(Vocabulary, &'a str)> {
    let (namespace, local_name) = resolver.resolve_element(name);
    Ok((Vocabulary::of(&namespace)?, local_name.into_inner()))
}

impl Vocabulary {
    fn of(namespace: &ResolveResult<'_>) -> Result<Self> {
        let uri = match namespace {
            ResolveResult::Bound(namespace) => namespace.into_inner(),
            ResolveResult::Unbound => return Ok(Self::Unqualified),
            ResolveResult::Unknown(_) => return Err(NoAnswer::MalformedXml),
        };
        Ok(match uri {
            "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
            | "http://purl.oclc.org/ooxml/spreadsheetml/main" => Self::Spreadsheet,
            "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            | "http://purl.oclc.org/ooxml/wordprocessingml/main" => Self::Word,
            "http://schemas.openxmlformats.org/presentationml/2006/main"
            | "http://purl.oclc.org/ooxml/presentationml/main" => Self::Presentation,
            "http://schemas.openxmlformats.org/drawingml/2006/main"
            | "http://purl.oclc.org/ooxml/drawingml/main" => Self::Drawing,
            "http://schemas.openxmlformats.org/officeDocument/2006/math"
            | "http://purl.oclc.org/ooxml/officeDocument/math" => Self::Math,
            "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
            | "http://purl.oclc.org/ooxml/officeDocument/relationships" => Self::References,
            "urn:schemas-microsoft-com:vml" => Self::Vml,
            "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"
            | "http://openoffice.org/2001/manifest" => Self::OdfManifest,
            _ => Self::Other,
        })
    }
}

impl<'a> Element<'a> {
    pub(super) fn is(&self, vocabulary: Vocabulary, name: &str) -> bool {
        self.vocabulary == vocabulary && self.name == name
    }

    /// Returns the value of an attribute that has no prefix.
    pub(super) fn attribute(&self, name: &str) -> Result<Option<Cow<'a, str>>> {
        self.attribute_in(Vocabulary::Unqualified, name)
    }

    pub(super) fn attribute_in(
        &self,
        vocabulary: Vocabulary,
        name: &str,
    ) -> Result<Option<Cow<'a, str>>> {
        for attribute in self.tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|_| NoAnswer::MalformedXml)?;
            let (namespace, local_name) = self.resolver.resolve_attribute(attribute.key);
            if local_name.into_inner() == name && Vocabulary::of(&namespace)? == vocabulary {
                let value = attribute.normalized_value(XmlVersion::Implicit1_0);
                return Ok(Some(value?));
            }
        }
        Ok(None)
    }

    /// Returns the value of a boolean attribute.
    pub(super) fn flag(&self, vocabulary: Vocabulary, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.attribute_in(vocabulary, name)? else { return Ok(None) };
        match value.trim().to_ascii_lowercase().as_str() {
            "1" | "true" | "on" => Ok(Some(true)),
            "0" | "false" | "off" => Ok(Some(false)),
            _ => Err(NoAnswer::Damaged),
        }
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(part: &'a mut dyn Read) -> Result<Self> {
        let source = BufReader::with_capacity(BUFFER_BYTES, as_utf8(part)?);
        let mut reader = NsReader::from_reader(source.take(MAX_TOKEN_BYTES));
        reader.config_mut().check_comments = true;
        Ok(Self { reader })
    }

    pub(super) fn next<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<Event<'b>> {
        buffer.clear();
        self.reader.get_mut().set_limit(MAX_TOKEN_BYTES);
        let event = self.reader.read_event_into(buffer);
        if self.reader.get_mut().limit() == 0
            || self.reader.buffer_position() > MAX_PART_BYTES
            || self.resolver().level() > MAX_DEPTH
        {
            return Err(NoAnswer::LimitExceeded);
        }
        match event? {
            // OpenOffice names a DTD in its manifest. Only declarations change what XML means.
            Event::DocType(declaration) if declaration.contains('[') => {
                Err(NoAnswer::Unsupported("a DTD in an Office document"))
            }
            event => Ok(event),
        }
    }

    /// Returns the namespaces that are in scope. Its level is the number of open elements.
    pub(super) fn resolver(&self) -> &NamespaceResolver {
        self.reader.resolver()
    }
}

fn as_utf8<'a>(part: &'a mut dyn Read) -> Result<Box<dyn Read + 'a>> {
    let mut bytes = Vec::new();
    part.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    decode::refuse_unreadable_markup(&bytes)?;
    if decode::is_xml_in_utf8(&bytes) {
        return Ok(Box::new(Cursor::new(bytes).chain(part)));
    }
    let mut rest = part.take(MAX_RECODED_PART_BYTES);
    rest.read_to_end(&mut bytes)?;
    if rest.limit() == 0 {
        return Err(NoAnswer::LimitExceeded);
    }
    let text = decode::xml_text(&bytes)?.ok_or(NoAnswer::MalformedXml)?;
    Ok(Box::new(Cursor::new(text.into_owned())))
}

impl From<XmlError> for NoAnswer {
    fn from(error: XmlError) -> Self {
        match error {
            // The part could not be unpacked, which says nothing about its XML.
            XmlError::Io(_) => Self::Damaged,
            XmlError::Namespace(
                NamespaceError::TooManyBindings(_) | NamespaceError::TooDeeplyNested(_),
            ) => Self::LimitExceeded,
            _ => Self::MalformedXml,
        }
    }
}
