//! The fields of a PDF's form.

use std::collections::HashSet;
use std::ptr;

use lopdf::{Dictionary, Object};

use super::document::Pdf;
use crate::answer::{NoAnswer, Result};

const MAX_FIELD_TREE_DEPTH: usize = 64;

/// A leaf of the field tree: a field, or one of the widgets that show a field.
pub(super) struct Field<'pdf> {
    pub(super) pdf: &'pdf Pdf,
    /// The nodes from the root of the tree down to the leaf.
    path: Vec<&'pdf Dictionary>,
}

pub(super) fn form(pdf: &Pdf) -> Result<Option<&Dictionary>> {
    Ok(pdf.dictionary(pdf.catalog()?, b"AcroForm"))
}

impl<'pdf> Field<'pdf> {
    pub(super) fn all_in(pdf: &'pdf Pdf) -> Result<Vec<Self>> {
        let Some(form) = form(pdf)? else { return Ok(Vec::new()) };
        let mut pending = Vec::new();
        for node in pdf.dictionaries(form, b"Fields") {
            // Some producers list a widget in place of the field that is its parent.
            let mut ancestors = pdf.descendants(node, b"Parent");
            ancestors.reverse();
            pending.push((node, ancestors));
        }
        let mut fields = Vec::new();
        let mut visited = HashSet::new();
        while let Some((node, mut path)) = pending.pop() {
            if !visited.insert(ptr::from_ref(node)) {
                continue;
            }
            path.push(node);
            if path.len() > MAX_FIELD_TREE_DEPTH {
                return Err(NoAnswer::LimitExceeded);
            }
            let children = pdf.dictionaries(node, b"Kids");
            if children.is_empty() {
                fields.push(Self { pdf, path });
            } else {
                pending.extend(children.into_iter().map(|child| (child, path.clone())));
            }
        }
        Ok(fields)
    }

    /// Returns the leaf's value for `key`, or else the value of the nearest ancestor that has one.
    pub(super) fn attribute(&self, key: &[u8]) -> Option<&'pdf Object> {
        self.path.iter().rev().find_map(|node| self.pdf.get(node, key))
    }

    /// Returns the field's type, such as `Tx` or `Sig`.
    pub(super) fn kind(&self) -> &'pdf [u8] {
        self.attribute(b"FT").and_then(|kind| kind.as_name().ok()).unwrap_or_default()
    }

    /// Returns the signature in a signature field that has been signed.
    pub(super) fn signature(&self) -> Option<&'pdf Dictionary> {
        if self.kind() != b"Sig" {
            return None;
        }
        let value = self.attribute(b"V")?.as_dict().ok()?;
        (self.pdf.has(value, b"ByteRange") && self.pdf.has(value, b"Contents")).then_some(value)
    }
}
