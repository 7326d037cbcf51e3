//! The pages of a PDF.

use std::collections::HashSet;
use std::{ptr, slice};

use lopdf::{Dictionary, Object};

use super::document::Pdf;
use super::geometry::Rectangle;
use super::stream;
use crate::answer::{NoAnswer, Result};

const MAX_PAGE_TREE_DEPTH: usize = 256;

pub(super) struct Page<'pdf> {
    pub(super) pdf: &'pdf Pdf,
    dictionary: &'pdf Dictionary,
    /// The nodes of the page tree that are above the page, starting with the root.
    ancestors: Vec<&'pdf Dictionary>,
}

impl<'pdf> Page<'pdf> {
    /// Returns the pages in order. A PDF without any page is an error.
    pub(super) fn all_in(pdf: &'pdf Pdf) -> Result<Vec<Self>> {
        let root = pdf.dictionary(pdf.catalog()?, b"Pages").ok_or(NoAnswer::Damaged)?;
        let mut pages = Vec::new();
        let mut visited_branches = HashSet::new();
        let mut pending = vec![(root, Vec::new())];
        while let Some((node, mut ancestors)) = pending.pop() {
            if !node.has(b"Kids") {
                pages.push(Self { pdf, dictionary: node, ancestors });
                continue;
            }
            let is_first_visit = visited_branches.insert(ptr::from_ref(node));
            if !is_first_visit {
                return Err(NoAnswer::Damaged);
            }
            ancestors.push(node);
            if ancestors.len() >= MAX_PAGE_TREE_DEPTH {
                return Err(NoAnswer::LimitExceeded);
            }
            // The children are pushed in reverse, so that the first child is popped first.
            for child in pdf.array(node, b"Kids").ok_or(NoAnswer::Damaged)?.iter().rev() {
                pending.push((pdf.resolve(child)?.as_dict()?, ancestors.clone()));
            }
        }
        if pages.is_empty() {
            return Err(NoAnswer::Damaged);
        }
        Ok(pages)
    }

    /// Returns the page's value for `key`, or else the value of the nearest ancestor that has one.
    pub(super) fn attribute(&self, key: &[u8]) -> Option<&'pdf Object> {
        if let Some(value) = self.pdf.get(self.dictionary, key) {
            return Some(value);
        }
        self.ancestors.iter().rev().find_map(|ancestor| self.pdf.get(ancestor, key))
    }

    pub(super) fn number(&self, key: &[u8]) -> Option<f32> {
        self.attribute(key)?.as_float().ok()
    }

    pub(super) fn visible_area(&self) -> Result<Rectangle> {
        let media_box = self.rectangle(b"MediaBox").ok_or(NoAnswer::Damaged)?;
        let crop_box = self.rectangle(b"CropBox").unwrap_or(media_box);
        Ok(media_box.intersection(crop_box))
    }

    fn rectangle(&self, key: &[u8]) -> Option<Rectangle> {
        let [x1, y1, x2, y2] = self.pdf.numbers(self.attribute(key)?.as_array().ok()?)?;
        Some(Rectangle::with_corners([x1, y1], [x2, y2]))
    }

    /// Returns the page's content streams, decompressed and joined.
    pub(super) fn content(&self) -> Result<Vec<u8>> {
        let Ok(contents) = self.dictionary.get(b"Contents") else { return Ok(Vec::new()) };
        let streams = match self.pdf.resolve(contents)? {
            Object::Null => &[],
            Object::Array(streams) => &streams[..],
            single => slice::from_ref(single),
        };
        let mut content = Vec::new();
        for object in streams {
            content.append(&mut stream::decompress(self.pdf.resolve(object)?.as_stream()?)?);
            content.push(b'\n');
        }
        Ok(content)
    }
}
