//! The chain of cross-reference sections. It starts at the last `startxref`, and each section names
//! the one before it.

use std::collections::HashSet;
use std::ops::Range;

use lopdf::{Dictionary, Object, Stream};
use memchr::memmem;

use super::{framing, stream, syntax};

const MAX_SECTIONS: usize = 4096;
/// `lopdf` refuses a cross-reference stream with less data than this for each entry.
const MIN_ENTRY_BYTES: usize = 3;
/// By how much the sections that are written again may be larger than the whole file.
const MAX_GROWTH_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Chain {
    /// The sections, starting with the latest.
    sections: Vec<Section>,
    /// Whether every link led to a section.
    pub(super) is_whole: bool,
    pub(super) has_loop: bool,
}

struct Section {
    place: Place,
    trailer: Dictionary,
}

enum Place {
    /// The bytes between `xref` and `trailer`.
    Table(Range<usize>),
    /// The offset of the stream's object.
    Stream(usize),
}

impl Chain {
    /// Follows the chain in bytes whose start the offsets count from.
    pub(super) fn follow(body: &[u8]) -> Self {
        let mut chain = Self::default();
        let mut visited = HashSet::new();
        let mut next = framing::last_table_offset(body);
        while let Some(offset) = next
            && visited.len() < MAX_SECTIONS
        {
            if !visited.insert(offset) {
                chain.has_loop = true;
                break;
            }
            let Some(section) = Section::read(body, offset) else { break };
            next = match section.trailer.get(b"Prev") {
                // Some producers write 0 where there is no earlier section.
                Err(_) | Ok(Object::Null | Object::Integer(0)) => {
                    chain.is_whole = true;
                    None
                }
                Ok(previous) => previous.as_i64().ok().and_then(|at| at.try_into().ok()),
            };
            chain.sections.push(section);
        }
        chain
    }

    pub(super) fn has_stream(&self) -> bool {
        self.sections.iter().any(|section| matches!(section.place, Place::Stream(_)))
    }

    /// Returns a copy of the file that ends with the same chain in the usual form, for `lopdf`
    /// refuses some forms that readers accept. The entries stay as they are, right or wrong.
    pub(super) fn rewrite(&self, body: &[u8]) -> Option<Vec<u8>> {
        let mut copy = [body, b"\n"].concat();
        let mut previous = None;
        for section in self.sections.iter().rev() {
            let mut trailer = section.trailer.clone();
            trailer.remove(b"Prev");
            if let Some(offset) = previous.replace(copy.len()) {
                trailer.set("Prev", offset as i64);
            }
            copy.extend(match &section.place {
                Place::Table(entries) => usual_table(body.get(entries.clone())?, trailer)?,
                Place::Stream(offset) => usual_stream(body.get(*offset..)?, trailer)?,
            });
            if copy.len() > 2 * body.len() + MAX_GROWTH_BYTES {
                return None;
            }
        }
        copy.extend(format!("startxref\n{}\n%%EOF\n", previous?).bytes());
        Some(copy)
    }
}

impl Section {
    fn read(body: &[u8], offset: usize) -> Option<Self> {
        let bytes = syntax::skip_space(body.get(offset..)?);
        if let Some(entries) = bytes.strip_prefix(b"xref") {
            let start = body.len() - entries.len();
            let length = memmem::find(entries, b"trailer")?;
            let trailer = syntax::dictionary(entries.get(length + b"trailer".len()..)?)?;
            return Some(Self { place: Place::Table(start..start + length), trailer });
        }
        let trailer = syntax::dictionary(syntax::object_header(bytes)?.1)?;
        trailer.has_type(b"XRef").then_some(Self { place: Place::Stream(offset), trailer })
    }
}

fn usual_table(entries: &[u8], trailer: Dictionary) -> Option<Vec<u8>> {
    let mut table = b"xref\n".to_vec();
    let lines = entries.split(|byte| matches!(byte, b'\r' | b'\n')).map(<[u8]>::trim_ascii);
    for line in lines.filter(|line| !line.is_empty()) {
        table.extend(line);
        table.extend(b" \n");
    }
    table.extend(b"trailer\n");
    table.extend(syntax::written_before(trailer, "\n").ok()?);
    Some(table)
}

fn usual_stream(object: &[u8], mut keys: Dictionary) -> Option<Vec<u8>> {
    let ((number, generation), object) = syntax::object_header(object)?;
    let length = keys.get(b"Length").and_then(Object::as_i64).ok()?;
    let mut data = syntax::data_of_length(syntax::stream_data(object)?, length)?.to_vec();
    let widths = keys.get(b"W").and_then(Object::as_array).ok()?.iter();
    let widths = widths.map(|width| u8::try_from(width.as_i64().ok()?).ok().map(usize::from));
    let entry_bytes: usize = widths.sum::<Option<_>>()?;
    if entry_bytes < MIN_ENTRY_BYTES {
        data = stream::decompress(&Stream::new(keys.clone(), data)).ok()?;
        // The padding only satisfies the check of the length, and is never read as entries.
        let padded_length = data.len().checked_div(entry_bytes)? * MIN_ENTRY_BYTES;
        data.resize(padded_length.min(MAX_GROWTH_BYTES), 0);
        keys.remove(b"Filter");
        keys.remove(b"DecodeParms");
        keys.set("Length", data.len() as i64);
    }
    let header = format!("{number} {generation} obj\n").into_bytes();
    let keys = syntax::written_before(keys, "stream\n").ok()?;
    Some([header, keys, data, b"\nendstream\nendobj\n".to_vec()].concat())
}
