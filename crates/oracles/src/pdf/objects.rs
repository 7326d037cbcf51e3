//! Searches a PDF's objects, wherever they are.

use std::collections::HashSet;

use lopdf::{Dictionary, Object, ObjectId, Stream};

use super::document::{Pdf, ask};
use crate::answer::Result;

/// Answers whether any array, dictionary or stream of the PDF passes `test`, used or not.
///
/// An update often removes an object only by no longer referring to it. So in a file with several
/// revisions, an object counts only if the trailer leads to it.
pub(super) fn any_object(file: &[u8], test: impl Fn(&Pdf, &Object) -> bool) -> Result<bool> {
    ask(file, |pdf| pdf.any(current(pdf)?, |object| Ok(test(pdf, object))))
}

pub(super) fn any_dictionary(
    file: &[u8],
    test: impl Fn(&Pdf, &Dictionary) -> bool,
) -> Result<bool> {
    any_object(file, |pdf, object| keys_of(object).is_some_and(|keys| test(pdf, keys)))
}

pub(super) fn any_stream(file: &[u8], test: impl Fn(&Pdf, &Stream) -> bool) -> Result<bool> {
    any_object(file, |pdf, object| matches!(object, Object::Stream(stream) if test(pdf, stream)))
}

/// Answers whether any dictionary that the catalog leads to passes `test`.
pub(super) fn any_dictionary_in_use(
    file: &[u8],
    test: fn(&Pdf, &Dictionary) -> bool,
) -> Result<bool> {
    ask(file, |pdf| {
        let objects = reachable_from(pdf, vec![catalog_entry(pdf)?], HashSet::new());
        pdf.any(objects.into_iter().filter_map(keys_of), |keys| Ok(test(pdf, keys)))
    })
}

/// Returns the arrays, dictionaries and streams that count for [`any_object`].
pub(super) fn current(pdf: &Pdf) -> Result<Vec<&Object>> {
    let mut roots = vec![catalog_entry(pdf)?];
    let mut visited = HashSet::new();
    if pdf.condition.revision_count == Some(1) {
        roots.extend(pdf.document.objects.values());
        visited.extend(pdf.document.objects.keys().copied());
    }
    Ok(reachable_from(pdf, roots, visited))
}

/// Returns the dictionary of a stream, or the object itself if it is a dictionary.
pub(super) fn keys_of(object: &Object) -> Option<&Dictionary> {
    match object {
        Object::Dictionary(keys) | Object::Stream(Stream { dict: keys, .. }) => Some(keys),
        _ => None,
    }
}

fn catalog_entry(pdf: &Pdf) -> Result<&Object> {
    pdf.catalog()?;
    Ok(pdf.document.trailer.get(b"Root")?)
}

fn reachable_from<'pdf>(
    pdf: &'pdf Pdf,
    mut pending: Vec<&'pdf Object>,
    mut visited: HashSet<ObjectId>,
) -> Vec<&'pdf Object> {
    let mut found = Vec::new();
    while let Some(object) = pending.pop() {
        match object {
            Object::Reference(id) if visited.insert(*id) => pending.extend(pdf.resolve(object)),
            Object::Array(elements) => {
                found.push(object);
                pending.extend(elements);
            }
            Object::Dictionary(keys) | Object::Stream(Stream { dict: keys, .. }) => {
                found.push(object);
                pending.extend(keys.as_hashmap().values());
            }
            _ => {}
        }
    }
    found
}
