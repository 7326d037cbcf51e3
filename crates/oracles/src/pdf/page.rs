//! The pages of a PDF.

use std::collections::HashSet;
use std::{ptr, slice};

use lopdf::{Dictionary, Object};

use super::document::{Pdf, ask};
use super::geometry::Rectangle;
use super::stream;
use crate::answer::{NoAnswer, Result};

const MAX_PAGE_TREE_DEPTH: usize = 256;

pub(super) struct Page<'pdf> {
    pub(super) pdf: &'pdf Pdf,
    pub(super) dictionary: &'pdf Dictionary,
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
                if pdf.name(node, b"Type") != b"Pages" {
                    pages.push(Self { pdf, dictionary: node, ancestors });
                }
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

    /// Returns whether the page itself has a value for a key that is not inherited.
    pub(super) fn has(&self, key: &[u8]) -> bool {
        self.pdf.has(self.dictionary, key)
    }

    pub(super) fn annotations(&self) -> Vec<&'pdf Dictionary> {
        self.pdf.dictionaries(self.dictionary, b"Annots")
    }

    pub(super) fn resources(&self) -> Option<&'pdf Dictionary> {
        self.attribute(b"Resources")?.as_dict().ok()
    }

    /// Returns the rotation in degrees, from 0 to less than 360.
    pub(super) fn rotation(&self) -> f32 {
        let degrees = self.attribute(b"Rotate").and_then(|degrees| degrees.as_float().ok());
        degrees.unwrap_or(0.0).rem_euclid(360.0)
    }

    pub(super) fn points_per_unit(&self) -> f32 {
        self.pdf.number(self.dictionary, b"UserUnit").unwrap_or(1.0)
    }

    pub(super) fn media_box(&self) -> Result<Rectangle> {
        self.rectangle(b"MediaBox").ok_or(NoAnswer::Damaged)
    }

    pub(super) fn visible_area(&self) -> Result<Rectangle> {
        let media_box = self.media_box()?;
        let cropped = media_box.intersection(self.rectangle(b"CropBox").unwrap_or(media_box));
        // Readers ignore a crop box that would leave nothing.
        let is_empty = cropped.left >= cropped.right || cropped.bottom >= cropped.top;
        Ok(if is_empty { media_box } else { cropped })
    }

    fn rectangle(&self, key: &[u8]) -> Option<Rectangle> {
        let [x1, y1, x2, y2] = self.pdf.numbers(self.attribute(key)?.as_array().ok()?)?;
        Some(Rectangle::with_corners([x1, y1], [x2, y2]))
    }

    /// Returns the page's content streams, decompressed and joined.
    pub(super) fn content(&self) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        for object in self.content_objects()? {
            let object = self.pdf.resolve(object)?;
            if object.is_null() {
                continue;
            }
            content.append(&mut stream::decompress(object.as_stream()?)?);
            content.push(b'\n');
            if content.len() > stream::MAX_STREAM_BYTES {
                return Err(NoAnswer::LimitExceeded);
            }
        }
        Ok(content)
    }

    /// Returns whether the page refers to a content stream that the file does not have.
    pub(super) fn lacks_content_stream(&self) -> Result<bool> {
        let is_missing = |object| self.pdf.document.dereference(object).is_err();
        Ok(self.content_objects()?.iter().any(is_missing))
    }

    fn content_objects(&self) -> Result<&'pdf [Object]> {
        let Ok(contents) = self.dictionary.get(b"Contents") else { return Ok(&[]) };
        match self.pdf.resolve(contents)? {
            Object::Array(streams) => Ok(streams),
            _ => Ok(slice::from_ref(contents)),
        }
    }
}

/// Answers whether any page passes `test`.
pub(super) fn any_page(file: &[u8], test: impl Fn(&Page<'_>) -> Result<bool>) -> Result<bool> {
    ask(file, |pdf| pdf.any(&Page::all_in(pdf)?, test))
}
