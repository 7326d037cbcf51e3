//! The cross-reference table, which says where each object of a PDF is.

use std::collections::HashSet;

use lopdf::xref::{Xref, XrefEntry};
use lopdf::{Object, ObjectId};
use memchr::memmem;

use super::{framing, syntax};

const MAX_SECTIONS: usize = 4096;

/// What the chain of sections shows. The chain starts at the last `startxref`, and each section
/// names the one before it.
#[derive(Default)]
pub(super) struct Chain {
    pub(super) has_stream: bool,
    /// Whether every link led to a section.
    pub(super) is_whole: bool,
    pub(super) has_loop: bool,
    /// The offset of each section that is a classic table.
    tables: Vec<usize>,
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
            let section = syntax::skip_space(body.get(offset..).unwrap_or_default());
            let trailer = if section.starts_with(b"xref") {
                chain.tables.push(body.len() - section.len());
                memmem::find(section, b"trailer")
                    .and_then(|at| syntax::dictionary(&section[at + b"trailer".len()..]))
            } else {
                let keys =
                    syntax::object_header(section).and_then(|(_, keys)| syntax::dictionary(keys));
                let keys = keys.filter(|keys| keys.has_type(b"XRef"));
                chain.has_stream |= keys.is_some();
                keys
            };
            let Some(trailer) = trailer else { break };
            next = match trailer.get(b"Prev") {
                // Some producers write 0 where there is no earlier section.
                Err(_) | Ok(Object::Null | Object::Integer(0)) => {
                    chain.is_whole = true;
                    None
                }
                Ok(previous) => previous.as_i64().ok().and_then(|at| at.try_into().ok()),
            };
        }
        chain
    }

    /// Returns a copy of the file with a line break after each `xref`, and a plain end.
    pub(super) fn with_usual_spacing(&self, body: &[u8], last_offset: usize) -> Vec<u8> {
        let mut copy = [body, format!("\nstartxref\n{last_offset}\n%%EOF\n").as_bytes()].concat();
        for table in &self.tables {
            if let Some([space @ b' ', b'0'..=b'9', ..]) = copy.get_mut(table + b"xref".len()..) {
                *space = b'\n';
            }
        }
        copy
    }
}

/// Returns the ID of the object that an entry lists, unless the entry is free.
pub(super) fn listed_id(number: u32, entry: &XrefEntry) -> Option<ObjectId> {
    match entry {
        // macOS marks the numbers that it has not used as in use, at offset 0.
        XrefEntry::Normal { offset: 0, .. } | XrefEntry::Free | XrefEntry::UnusableFree => None,
        XrefEntry::Normal { generation, .. } => Some((number, *generation)),
        XrefEntry::Compressed { .. } => Some((number, 0)),
    }
}

pub(super) fn lists(table: &Xref, id: ObjectId) -> bool {
    table.get(id.0).and_then(|entry| listed_id(id.0, entry)) == Some(id)
}

pub(super) fn listed_ids(table: &Xref) -> impl Iterator<Item = ObjectId> {
    table.entries.iter().filter_map(|(number, entry)| listed_id(*number, entry))
}

/// Returns the offset of an object that is not inside an object stream.
pub(super) fn offset_of(table: &Xref, id: ObjectId) -> Option<usize> {
    match table.get(id.0)? {
        XrefEntry::Normal { offset, .. } if lists(table, id) => Some(*offset as usize),
        _ => None,
    }
}

/// Returns the bytes from the end of an object's header on, if the object is where the table says.
pub(super) fn locate<'a>(body: &'a [u8], table: &Xref, id: ObjectId) -> Option<&'a [u8]> {
    let (found, rest) = syntax::object_header(body.get(offset_of(table, id)?..)?)?;
    (found == id).then_some(rest)
}

/// Reads an object as it is written in the file, without decrypting it.
pub(super) fn read(body: &[u8], table: &Xref, id: ObjectId) -> Option<Object> {
    syntax::direct_object(locate(body, table, id)?)
}

pub(super) fn has_wrong_offset(body: &[u8], table: &Xref) -> bool {
    listed_ids(table).any(|id| offset_of(table, id).is_some() && locate(body, table, id).is_none())
}
