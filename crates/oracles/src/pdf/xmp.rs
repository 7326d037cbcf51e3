//! The XMP metadata of a PDF as a whole, which is RDF in a stream of the catalog.

use memchr::memmem;
use roxmltree::{Document, Node};

use super::document::Pdf;
use super::stream;
use crate::answer::{NoAnswer, Result};
use crate::decode;

/// A property's namespace and name.
pub(super) type Property = (&'static str, &'static str);

/// The property that keeps the metadata of other files, such as placed images.
const PANTRY: Property = ("http://ns.adobe.com/xap/1.0/mm/", "Pantry");
const PACKET_END: &str = "<?xpacket end";

/// Returns whether the metadata gives one of the properties a value that is not blank.
pub(super) fn has_any(pdf: &Pdf, properties: &[Property]) -> Result<bool> {
    let Some(metadata) = pdf.stream(pdf.catalog()?, b"Metadata") else { return Ok(false) };
    let bytes = stream::decompress(metadata)?;
    match is_in_packet(&bytes, properties) {
        // Malformed XML, which some producers write, hides no property whose name it lacks.
        Err(_) if lacks_names(&bytes, properties) => Ok(false),
        result => result,
    }
}

fn lacks_names(packet: &[u8], properties: &[Property]) -> bool {
    let has_word = |word: &str| memmem::find(packet, word.as_bytes()).is_some();
    // The end tag of `rdf:RDF` shows that names are written in ASCII.
    has_word("RDF>") && !properties.iter().any(|(_, name)| has_word(name))
}

fn is_in_packet(bytes: &[u8], properties: &[Property]) -> Result<bool> {
    let text = decode::xml_text(without_packet_header(bytes))?.ok_or(NoAnswer::Damaged)?;
    // Producers leave padding around the packet.
    let packet = text.rfind(PACKET_END).map_or(&*text, |end| &text[..end]);
    let packet = packet.trim_matches(is_blank);
    if packet.is_empty() {
        return Ok(false);
    }
    let xmp = Document::parse(packet)?;
    let mut pending = vec![xmp.root()];
    while let Some(node) = pending.pop() {
        if properties.iter().any(|property| gives_value(node, *property)) {
            return Ok(true);
        }
        pending.extend(node.children().filter(|child| !child.has_tag_name(PANTRY)));
    }
    Ok(false)
}

/// Drops the instruction that opens a packet, whose byte order mark some producers garble.
fn without_packet_header(packet: &[u8]) -> &[u8] {
    match memmem::find(packet, b"?>") {
        Some(end) if packet.starts_with(b"<?xpacket begin") => &packet[end + b"?>".len()..],
        _ => packet,
    }
}

/// RDF lets a property be written as an attribute, or as an element that may hold a list.
fn gives_value(node: Node<'_, '_>, property: Property) -> bool {
    let has_text = |text: Option<&str>| text.is_some_and(|text| !text.chars().all(is_blank));
    if has_text(node.attribute(property)) {
        return true;
    }
    node.has_tag_name(property)
        && node.descendants().any(|part| part.is_text() && has_text(part.text()))
}

pub(super) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | '\u{FEFF}')
}
