//! Access to a PDF's objects.

use std::cell::Cell;
use std::collections::HashSet;
use std::ptr;

use lopdf::{Dictionary, Document, Error, Object, ObjectId, Stream};

use super::load::{Condition, Loaded};
use super::xref;
use crate::answer::{NoAnswer, Result, any_item};

const NULL: &Object = &Object::Null;

/// Answers a question about a PDF's objects. Damage takes the answer away only if `test` needed an
/// object that is lost, or if a whole revision may be.
pub(super) fn ask(file: &[u8], test: impl FnOnce(&Pdf) -> Result<bool>) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    pdf.condition.answer(pdf.unless_object_is_lost(|| test(&pdf))?)
}

/// A PDF whose content can be read without a password.
pub(super) struct Pdf {
    pub(super) document: Document,
    pub(super) condition: Condition,
    /// Whether a lookup has led to a lost object. To the code that asked, the value looked absent.
    has_met_lost_object: Cell<bool>,
}

impl Pdf {
    pub(super) fn open(file: &[u8]) -> Result<Self> {
        Self::unlock(Loaded::read(file)?)
    }

    pub(super) fn unlock(loaded: Loaded) -> Result<Self> {
        loaded.require_unlocked()?;
        let Loaded { document, condition, .. } = loaded;
        Ok(Self { document, condition, has_met_lost_object: Cell::new(false) })
    }

    /// Runs `test`, and fails if one of its lookups led to a lost object.
    pub(super) fn unless_object_is_lost(
        &self,
        test: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let had_met_lost_object = self.has_met_lost_object.replace(false);
        let result = test();
        if self.has_met_lost_object.replace(had_met_lost_object) {
            return Err(NoAnswer::PartlyUnread);
        }
        result
    }

    /// Returns whether `test` holds for any item. One item that passes settles the question, even
    /// if other items are lost.
    pub(super) fn any<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        mut test: impl FnMut(T) -> Result<bool>,
    ) -> Result<bool> {
        let is_found = any_item(items, |item| self.unless_object_is_lost(|| test(item)))?;
        if is_found {
            self.has_met_lost_object.set(false);
        }
        Ok(is_found)
    }

    pub(super) fn catalog(&self) -> Result<&Dictionary> {
        Ok(self.document.catalog()?)
    }

    /// Follows references until an object that is no reference. As the specification says, a
    /// reference to an object that the file does not have is null.
    pub(super) fn resolve<'a>(&'a self, object: &'a Object) -> Result<&'a Object> {
        match self.document.dereference(object) {
            Ok((_id, resolved)) => Ok(resolved),
            Err(Error::ObjectNotFound(id)) if !self.is_lost(id) => Ok(NULL),
            Err(_) => {
                self.has_met_lost_object.set(true);
                Err(NoAnswer::Damaged)
            }
        }
    }

    /// Returns whether an object that was not loaded may have been in the file.
    fn is_lost(&self, id: ObjectId) -> bool {
        self.condition.table_needs_repair
            || self.condition.may_lack_revision
            || xref::lists(&self.document.reference_table, id)
    }

    /// Returns a dictionary's resolved value, unless the value is absent, null or unresolvable.
    pub(super) fn get<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        let value = self.resolve(parent.as_hashmap().get(key)?).ok()?;
        if value.is_null() { None } else { Some(value) }
    }

    pub(super) fn has(&self, parent: &Dictionary, key: &[u8]) -> bool {
        self.get(parent, key).is_some()
    }

    pub(super) fn is_true(&self, parent: &Dictionary, key: &[u8]) -> bool {
        matches!(self.get(parent, key), Some(Object::Boolean(true)))
    }

    pub(super) fn number(&self, parent: &Dictionary, key: &[u8]) -> Option<f32> {
        self.get(parent, key)?.as_float().ok()
    }

    pub(super) fn stream<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Stream> {
        self.get(parent, key)?.as_stream().ok()
    }

    /// Returns the resolved elements of the array under `key`, or else the single value there.
    pub(super) fn one_or_many<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Vec<&'a Object> {
        match self.get(parent, key) {
            Some(Object::Array(elements)) => {
                elements.iter().map(|element| self.resolve(element).unwrap_or(NULL)).collect()
            }
            single => single.into_iter().collect(),
        }
    }

    /// Returns the dictionaries among [`Self::one_or_many`].
    pub(super) fn dictionaries<'a>(
        &'a self,
        parent: &'a Dictionary,
        key: &[u8],
    ) -> Vec<&'a Dictionary> {
        self.one_or_many(parent, key).into_iter().filter_map(|value| value.as_dict().ok()).collect()
    }

    /// Returns the keys and resolved values of the dictionary under `key`, apart from null values.
    pub(super) fn entries<'a>(
        &'a self,
        parent: &'a Dictionary,
        key: &[u8],
    ) -> Vec<(&'a [u8], &'a Object)> {
        let Some(dictionary) = self.dictionary(parent, key) else { return Vec::new() };
        let keys = dictionary.iter().map(|(key, _)| key.as_slice());
        keys.filter_map(|key| Some((key, self.get(dictionary, key)?))).collect()
    }

    /// Returns the dictionaries under `key`, and all that they lead to under the same key.
    pub(super) fn descendants<'a>(
        &'a self,
        root: &'a Dictionary,
        key: &[u8],
    ) -> Vec<&'a Dictionary> {
        let mut found = Vec::new();
        let mut visited = HashSet::new();
        let mut pending = self.dictionaries(root, key);
        while let Some(node) = pending.pop() {
            if visited.insert(ptr::from_ref(node)) {
                found.push(node);
                pending.extend(self.dictionaries(node, key));
            }
        }
        found
    }

    /// Returns whether one of the catalog's name trees, such as `Dests`, has an entry.
    pub(super) fn has_named(&self, tree: &[u8]) -> Result<bool> {
        let trees = self.dictionary(self.catalog()?, b"Names");
        let Some(root) = trees.and_then(|trees| self.dictionary(trees, tree)) else {
            return Ok(false);
        };
        let nodes = self.descendants(root, b"Kids").into_iter().chain([root]);
        self.any(nodes, |node| {
            Ok(self.array(node, b"Names").is_some_and(|names| !names.is_empty()))
        })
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
        !self.condition.table_needs_repair && !self.condition.has_broken_object
    }
}

/// Returns whether a bit is set in an integer of flags. The specification counts bits from 1.
pub(super) fn has_flag(flags: Option<&Object>, bit: u32) -> bool {
    let flags = match flags {
        Some(Object::Integer(flags)) => *flags,
        Some(Object::Real(flags)) => *flags as i64,
        _ => 0,
    };
    flags & (1 << (bit - 1)) != 0
}
