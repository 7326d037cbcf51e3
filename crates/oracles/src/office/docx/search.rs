//! Searches the text of a Word document, as it would read with its tracked changes accepted.

use crate::answer::{NoAnswer, Result, any_item};
use crate::office::markup::{Element, Node, Vocabulary};
use crate::office::needle::{Needle, conclude};
use crate::office::package::Package;
use crate::office::part_name::PartName;

/// The most text in one paragraph and the paragraphs around it.
const MAX_PARAGRAPH_BYTES: usize = 16 << 20;
/// The relationships that lead to text outside the body, each with its name in the detail.
const OTHER_PARTS: [(&str, &str); 5] = [
    ("header", "a header"),
    ("footer", "a footer"),
    ("footnotes", "a footnote"),
    ("endnotes", "an endnote"),
    ("comments", "a comment"),
];

/// Looks for the needle in each paragraph of one part.
struct PartSearch<'a> {
    needle: &'a Needle,
    /// The text of the open paragraphs. A text box has paragraphs inside another.
    text: String,
    /// Where in `text` each open paragraph starts.
    paragraph_starts: Vec<usize>,
    is_in_text: bool,
    /// The number of open elements whose content is not searched.
    skipped_depth: usize,
    has_unread_content: bool,
}

pub(super) fn contains(file: &[u8]) -> Result<bool> {
    let (package, main) = super::open(file)?;
    let needle = Needle::read()?;
    let mut places = Vec::new();
    let mut reading = Ok(());
    let mut record = |place: &str, result| match result {
        Ok(true) => places.push(place.to_owned()),
        Ok(false) => {}
        Err(reason) => reading = Err(reason),
    };
    record("the body", search_with_diagrams(&package, &main, &needle));
    for (kind, place) in OTHER_PARTS {
        let result = package.targets(&main, kind).and_then(|parts| {
            any_item(parts, |part| search_with_diagrams(&package, &part, &needle))
        });
        record(place, result);
    }
    conclude(&places, reading)
}

/// The text of a SmartArt diagram is a part of its own.
fn search_with_diagrams(package: &Package<'_>, part: &PartName, needle: &Needle) -> Result<bool> {
    let search = |part: &PartName| search_part(package, part, needle);
    let in_diagrams =
        package.targets(part, "diagramData").and_then(|parts| any_item(&parts, search));
    any_item([in_diagrams, search(part)], |answer| answer)
}

fn search_part(package: &Package<'_>, part: &PartName, needle: &Needle) -> Result<bool> {
    let mut search = PartSearch {
        needle,
        text: String::new(),
        paragraph_starts: Vec::new(),
        is_in_text: false,
        skipped_depth: 0,
        has_unread_content: false,
    };
    if package.any_node(part, |node| search.read(node))? || needle.is_in(&search.text) {
        return Ok(true);
    }
    if search.has_unread_content {
        return Err(NoAnswer::PartlyUnread);
    }
    Ok(false)
}

impl PartSearch<'_> {
    /// Takes in the part's next node, and returns whether the needle has been found.
    fn read(&mut self, node: Node<'_>) -> Result<bool> {
        match node {
            Node::Start(element) if self.skipped_depth > 0 || is_skipped(&element) => {
                self.skipped_depth += 1;
            }
            Node::End(..) if self.skipped_depth > 0 => self.skipped_depth -= 1,
            // WordArt, which includes a watermark, keeps its text in an attribute.
            Node::Start(element) if element.is(Vocabulary::Vml, "textpath") => {
                return Ok(self.needle.is_in(&element.attribute("string")?.unwrap_or_default()));
            }
            Node::Start(element) => self.start(&element)?,
            Node::End(Vocabulary::Word | Vocabulary::Drawing, "p") => {
                let start = self.paragraph_starts.pop().unwrap_or_default();
                return Ok(self.needle.is_in(&self.text.split_off(start)));
            }
            Node::End(..) => self.is_in_text = false,
            Node::Text(text) if self.is_in_text => self.text.push_str(text),
            Node::Text(_) => {}
        }
        if self.text.len() > MAX_PARAGRAPH_BYTES {
            return Err(NoAnswer::LimitExceeded);
        }
        Ok(false)
    }

    fn start(&mut self, element: &Element<'_>) -> Result<()> {
        use Vocabulary::{Drawing, Math, Word};
        match (element.vocabulary, element.name) {
            (Word | Drawing, "p") => self.paragraph_starts.push(self.text.len()),
            (Word | Drawing | Math, "t") => self.is_in_text = true,
            (Word, "tab" | "ptab" | "cr") | (Word | Drawing, "br") => self.text.push(' '),
            (Word, "noBreakHyphen") => self.text.push('-'),
            (Word, "sym") => self.text.push(symbol(element)?),
            // Word brings in another file here, such as a web page, when it opens the document.
            (Word, "altChunk" | "subDoc") => self.has_unread_content = true,
            _ => {}
        }
        Ok(())
    }
}

/// Deleted and moved-away text, phonetic guides, and a paragraph's tab stops are not its text.
fn is_skipped(element: &Element<'_>) -> bool {
    element.vocabulary == Vocabulary::Word
        && matches!(element.name, "del" | "moveFrom" | "rt" | "tabs")
}

fn symbol(element: &Element<'_>) -> Result<char> {
    let code = element.attribute_in(Vocabulary::Word, "char")?.unwrap_or_default();
    let character = u32::from_str_radix(&code, 16).ok().and_then(char::from_u32);
    Ok(character.unwrap_or(char::REPLACEMENT_CHARACTER))
}
