//! Access to a PDF's objects.

use std::collections::HashSet;

use lopdf::xref::XrefEntry;
use lopdf::{Dictionary, Document, Object, Stream};

use super::framing::require_header;
use crate::answer::{NoAnswer, Result};

/// Parses a PDF, which may need a password.
pub(super) fn load(file: &[u8]) -> Result<Document> {
    require_header(file)?;
    Ok(Document::load_mem(file)?)
}

/// A PDF whose content can be read without a password.
pub(super) struct Pdf {
    pub(super) document: Document,
}

impl Pdf {
    pub(super) fn open(file: &[u8]) -> Result<Self> {
        Self::from_document(load(file)?)
    }

    pub(super) fn from_document(document: Document) -> Result<Self> {
        // Loading decrypts a document whose password is empty, and sets `was_encrypted`.
        if document.is_encrypted() && !document.was_encrypted() {
            return Err(NoAnswer::Encrypted);
        }
        Ok(Self { document })
    }

    pub(super) fn catalog(&self) -> Result<&Dictionary> {
        Ok(self.document.catalog()?)
    }

    /// Follows references until an object that is no reference.
    pub(super) fn resolve<'a>(&'a self, object: &'a Object) -> Result<&'a Object> {
        let (_id, resolved) = self.document.dereference(object)?;
        Ok(resolved)
    }

    /// Returns a dictionary's resolved value, unless the value is absent, null or unresolvable.
    pub(super) fn get<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        let value = self.resolve(parent.as_hashmap().get(key)?).ok()?;
        if value.is_null() { None } else { Some(value) }
    }

    pub(super) fn dictionary<'a>(
        &'a self,
        parent: &'a Dictionary,
        key: &[u8],
    ) -> Option<&'a Dictionary> {
        self.get(parent, key)?.as_dict().ok()
    }

    pub(super) fn array<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a [Object]> {
        Some(self.get(parent, key)?.as_array().ok()?)
    }

    /// Returns the first element of the array under `key`, if the element is a dictionary.
    pub(super) fn first_dictionary_in<'a>(
        &'a self,
        parent: &'a Dictionary,
        key: &[u8],
    ) -> Option<&'a Dictionary> {
        let first = self.array(parent, key)?.first()?;
        self.resolve(first).ok()?.as_dict().ok()
    }

    /// Returns the name under `key`, or an empty name if there is none.
    pub(super) fn name<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> &'a [u8] {
        self.get(parent, key).and_then(|name| name.as_name().ok()).unwrap_or_default()
    }

    /// Returns the objects' values, if the objects are exactly `N` numbers.
    pub(super) fn numbers<const N: usize>(&self, objects: &[Object]) -> Option<[f32; N]> {
        let numbers = objects.iter().map(|object| self.resolve(object).ok()?.as_float().ok());
        numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Returns whether the cross-reference table needed no repair, and every object in the table
    /// could be read.
    pub(super) fn is_intact(&self) -> bool {
        if self.document.xref_recovery.is_some() {
            return false;
        }
        let entries = self.document.reference_table.entries.iter();
        let missing = entries.filter(|(number, entry)| self.is_missing(**number, entry)).count();
        // Decrypting removes the encryption dictionary from the objects.
        let expected_missing = if self.document.was_encrypted() { 1 } else { 0 };
        missing <= expected_missing
    }

    fn is_missing(&self, number: u32, entry: &XrefEntry) -> bool {
        let id = match entry {
            XrefEntry::Normal { generation, .. } => (number, *generation),
            XrefEntry::Compressed { .. } => (number, 0),
            _ => return false,
        };
        !self.document.objects.contains_key(&id)
    }

    /// Returns whether `test` holds for any dictionary that the catalog leads to. An object that a
    /// later revision has dropped is not tested.
    pub(super) fn any_reachable_dictionary(&self, test: impl Fn(&Dictionary) -> bool) -> bool {
        let Ok(root) = self.document.trailer.get(b"Root") else { return false };
        let mut pending = vec![root];
        let mut visited = HashSet::new();
        while let Some(object) = pending.pop() {
            match object {
                Object::Reference(id) => {
                    let is_first_visit = visited.insert(id);
                    if is_first_visit && let Some(target) = self.document.objects.get(id) {
                        pending.push(target);
                    }
                }
                Object::Array(elements) => pending.extend(elements),
                Object::Dictionary(dictionary)
                | Object::Stream(Stream { dict: dictionary, .. }) => {
                    if test(dictionary) {
                        return true;
                    }
                    pending.extend(dictionary.as_hashmap().values());
                }
                _ => {}
            }
        }
        false
    }
}
