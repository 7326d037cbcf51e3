//! An OOXML document is a *package*: a ZIP archive whose entries are called *parts*. A part may have
//! any name, and is found through the *relationships* of another part, or of the package itself.

use std::collections::BTreeMap;
use std::io::Read;

use super::markup::{self, Element, Node, Vocabulary};
use super::part_name::PartName;
use crate::answer::{NoAnswer, Result};
use crate::archive::{self, Archive};

/// The part that every package has, and that lists the types of the other parts.
const CONTENT_TYPES_PART: &[u8] = b"[content_types].xml";
/// Where macOS puts the attributes of files that it zips. No reader takes these for parts.
const MACOS_METADATA_FOLDER: &[u8] = b"__MACOSX/";
/// The most relationships of one part, and the most content types of a package.
const MAX_LIST_ITEMS: usize = 1 << 21;
const STRICT_TYPE_PREFIX: &str = "http://purl.oclc.org/ooxml/";

pub(super) struct Package<'a> {
    archive: Archive<'a>,
    /// Each part's index in the archive.
    parts: BTreeMap<PartName, usize>,
}

pub(super) struct Relationship {
    pub(super) id: String,
    type_uri: String,
    /// The part that it leads to, which may be missing. `None` for a target outside the package.
    pub(super) target: Option<PartName>,
}

/// The content types that a package declares, in lower case.
#[derive(Default)]
pub(super) struct ContentTypes {
    by_extension: BTreeMap<Vec<u8>, String>,
    by_part: BTreeMap<PartName, String>,
}

impl<'a> Package<'a> {
    pub(super) fn open(file: &'a [u8]) -> Result<Self> {
        Self::new(archive::open(file)?)
    }

    /// Opens a package whose main part has a root element of this vocabulary, and returns that
    /// part too. So a template or a macro-enabled document needs no case of its own.
    pub(super) fn open_as(file: &'a [u8], vocabulary: Vocabulary) -> Result<(Self, PartName)> {
        let package = Self::open(file)?;
        let main = package.main_relationship()?.target.ok_or(NoAnswer::Damaged)?;
        if package.content_types().is_ok_and(|types| types.of(&main).contains(".binary.")) {
            return Err(NoAnswer::Unsupported("a binary workbook (xlsb)"));
        }
        if !package.test_root(&main, |root| Ok(root.vocabulary == vocabulary))? {
            return Err(NoAnswer::OtherFormat);
        }
        Ok((package, main))
    }

    pub(super) fn new(archive: Archive<'a>) -> Result<Self> {
        let mut parts = BTreeMap::new();
        for (index, name) in archive.file_names_raw().enumerate() {
            // Some tools on Windows write backslashes, which Office reads as slashes.
            let name: Vec<_> =
                name.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
            if !name.ends_with(b"/") && !name.starts_with(MACOS_METADATA_FOLDER) {
                parts.insert(PartName::new(&name), index);
            }
        }
        if !parts.contains_key(&PartName::new(CONTENT_TYPES_PART)) {
            return Err(NoAnswer::OtherFormat);
        }
        Ok(Self { archive, parts })
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &PartName> {
        self.parts.keys()
    }

    pub(super) fn has(&self, part: &PartName) -> bool {
        self.parts.contains_key(part)
    }

    /// Returns whether a part is there under a name with no backslash, as the standard requires.
    pub(super) fn has_with_valid_name(&self, part: &PartName) -> bool {
        let name = self.parts.get(part).and_then(|index| self.archive.file_names_raw().nth(*index));
        name.is_some_and(|name| !name.contains(&b'\\'))
    }

    /// Returns the package's relationship to the document, workbook or presentation.
    pub(super) fn main_relationship(&self) -> Result<Relationship> {
        let mut relationships = self.relationships(&PartName::PACKAGE)?.into_iter();
        let main = relationships.find(|link| link.is("officeDocument") && link.target.is_some());
        main.ok_or(NoAnswer::OtherFormat)
    }

    pub(super) fn relationships(&self, source: &PartName) -> Result<Vec<Relationship>> {
        let list = source.relationships_part();
        let mut relationships = Vec::new();
        if !self.has(&list) {
            return Ok(relationships);
        }
        self.for_each_element(&list, |element| {
            if element.name == "Relationship" {
                relationships.push(Relationship::read(element, source)?);
            }
            check_length(relationships.len())
        })?;
        Ok(relationships)
    }

    /// Returns the parts that the relationships of one kind lead to. Some may be missing.
    pub(super) fn targets(&self, source: &PartName, kind: &str) -> Result<Vec<PartName>> {
        let relationships = self.relationships(source)?.into_iter();
        Ok(relationships.filter(|link| link.is(kind)).filter_map(|link| link.target).collect())
    }

    pub(super) fn relationships_by_id(
        &self,
        source: &PartName,
    ) -> Result<BTreeMap<String, Relationship>> {
        Ok(self.relationships(source)?.into_iter().map(|link| (link.id.clone(), link)).collect())
    }

    pub(super) fn content_types(&self) -> Result<ContentTypes> {
        let mut types = ContentTypes::default();
        self.for_each_element(&PartName::new(CONTENT_TYPES_PART), |element| {
            let content_type = element.attribute("ContentType")?.unwrap_or_default().to_lowercase();
            if let Some(extension) = element.attribute("Extension")? {
                types.by_extension.insert(extension.as_bytes().to_ascii_lowercase(), content_type);
            } else if let Some(name) = element.attribute("PartName")? {
                types.by_part.insert(PartName::new(name.as_bytes()), content_type);
            }
            check_length(types.by_extension.len() + types.by_part.len())
        })?;
        Ok(types)
    }

    /// Returns the parts that hold the document's own XML. Pictures, imported web pages and VML
    /// drawings follow other rules: Excel itself leaves tags open in VML.
    pub(super) fn xml_parts(&self) -> Vec<&PartName> {
        // If the list of types is damaged, the parts' names have to do.
        let types = self.content_types().unwrap_or_default();
        let is_xml = |part: &&PartName| match types.of(part) {
            "" => matches!(part.extension(), b"xml" | b"rels"),
            "image/svg+xml" | "application/xhtml+xml" => false,
            other => other.ends_with("+xml") || other.ends_with("/xml"),
        };
        let types_part = PartName::new(CONTENT_TYPES_PART);
        let is_list = |part: &&PartName| **part == types_part || part.source().is_some();
        self.parts().filter(|part| is_list(part) || is_xml(part)).collect()
    }

    /// Passes a part's bytes to `read`. A missing part is damage.
    pub(super) fn read<T>(
        &self,
        part: &PartName,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let index = *self.parts.get(part).ok_or(NoAnswer::Damaged)?;
        archive::read_entry(&self.archive, index, read)
    }

    /// Passes each node of a part to `test`, until it returns true. Returns whether it did.
    pub(super) fn any_node(
        &self,
        part: &PartName,
        mut test: impl FnMut(Node<'_>) -> Result<bool>,
    ) -> Result<bool> {
        self.read(part, |bytes| markup::any_node(bytes, &mut test))
    }

    pub(super) fn any_element(
        &self,
        part: &PartName,
        mut test: impl FnMut(&Element<'_>) -> Result<bool>,
    ) -> Result<bool> {
        self.any_node(part, |node| match node {
            Node::Start(element) => test(&element),
            Node::End(..) | Node::Text(_) => Ok(false),
        })
    }

    pub(super) fn for_each_element(
        &self,
        part: &PartName,
        mut visit: impl FnMut(&Element<'_>) -> Result<()>,
    ) -> Result<()> {
        self.any_element(part, |element| visit(element).map(|()| false))?;
        Ok(())
    }

    /// Returns whether a part's root element passes `test`, and reads no further.
    pub(super) fn test_root(
        &self,
        part: &PartName,
        test: impl Fn(&Element<'_>) -> Result<bool>,
    ) -> Result<bool> {
        let mut passes = false;
        self.any_element(part, |root| {
            passes = test(root)?;
            Ok(true)
        })?;
        Ok(passes)
    }
}

/// Refuses a list that has outgrown any real document's.
pub(super) fn check_length(length: usize) -> Result<()> {
    if length > MAX_LIST_ITEMS { Err(NoAnswer::LimitExceeded) } else { Ok(()) }
}

impl Relationship {
    fn read(element: &Element<'_>, source: &PartName) -> Result<Self> {
        let text = |name| element.attribute(name).map(Option::unwrap_or_default);
        let target =
            if is_external(element)? { None } else { Some(source.resolve(&text("Target")?)) };
        Ok(Self { id: text("Id")?.into_owned(), type_uri: text("Type")?.into_owned(), target })
    }

    /// Compares the end of the type, which is the same in transitional and strict documents.
    pub(super) fn is(&self, kind: &str) -> bool {
        self.type_uri.strip_suffix(kind).is_some_and(|start| start.ends_with("/relationships/"))
    }

    pub(super) fn is_strict(&self) -> bool {
        self.type_uri.starts_with(STRICT_TYPE_PREFIX)
    }
}

/// Returns whether the element of a relationship has a target outside the package.
pub(super) fn is_external(element: &Element<'_>) -> Result<bool> {
    Ok(element.attribute("TargetMode")?.is_some_and(|mode| mode.eq_ignore_ascii_case("External")))
}

impl ContentTypes {
    /// Returns a part's type, or an empty string if none is declared.
    pub(super) fn of(&self, part: &PartName) -> &str {
        let declared = self.by_part.get(part).or_else(|| self.by_extension.get(part.extension()));
        declared.map_or("", String::as_str)
    }
}
