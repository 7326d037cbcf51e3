//! The cross-reference table, which says where each object of a PDF is.

use lopdf::xref::{Xref, XrefEntry};
use lopdf::{Object, ObjectId};

use super::syntax;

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
