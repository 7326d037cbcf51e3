//! A PDF's objects and pages. Where `lopdf` would skip what is damaged, this fails, so that
//! damage is never taken for absence.

use std::collections::HashSet;
use std::io::Read;

use flate2::bufread::ZlibDecoder;
use lopdf::xref::XrefEntry;
use lopdf::{Dictionary, Document, Object, Stream};
use stockade_oracle_sdk::Result;

use crate::within_scope;

const LARGEST_STREAM_BYTES: usize = 256 << 20;
const DEEPEST_TREE: usize = 256;

pub(super) struct Pdf {
    pub(super) document: Document,
}

pub(super) struct Page<'a> {
    pub(super) pdf: &'a Pdf,
    /// The page tree's root first, and the page itself last.
    lineage: Vec<&'a Dictionary>,
}

impl Pdf {
    pub(super) fn open(file: &[u8]) -> Result<Self> {
        Self::unlocked(super::load(file)?)
    }

    /// One with an empty password has been decrypted by now.
    pub(super) fn unlocked(document: Document) -> Result<Self> {
        within_scope(!document.is_encrypted() || document.was_encrypted())
            .map(|()| Self { document })
    }

    pub(super) fn resolve<'a>(&'a self, object: &'a Object) -> Result<&'a Object> {
        Ok(self.document.dereference(object)?.1)
    }

    pub(super) fn get<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        self.resolve(from.as_hashmap().get(key)?).ok().filter(|object| !object.is_null())
    }

    pub(super) fn dictionary<'a>(
        &'a self,
        from: &'a Dictionary,
        key: &[u8],
    ) -> Option<&'a Dictionary> {
        self.get(from, key)?.as_dict().ok()
    }

    pub(super) fn name<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> &'a [u8] {
        self.get(from, key).and_then(|name| name.as_name().ok()).unwrap_or_default()
    }

    pub(super) fn numbers<const N: usize>(&self, objects: &[Object]) -> Option<[f32; N]> {
        let numbers = objects.iter().map(|object| self.resolve(object).ok()?.as_float().ok());
        numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Whether it needed no repair, and every object that it lists could be read.
    pub(super) fn is_whole(&self) -> bool {
        let Document { reference_table, objects, xref_recovery, .. } = &self.document;
        let is_lost = |(number, entry): &(&u32, &XrefEntry)| match entry {
            XrefEntry::Normal { generation, .. } => !objects.contains_key(&(**number, *generation)),
            XrefEntry::Compressed { .. } => !objects.contains_key(&(**number, 0)),
            _ => false,
        };
        // Decrypting takes the encryption dictionary out.
        let taken_out = usize::from(self.document.was_encrypted());
        xref_recovery.is_none()
            && reference_table.entries.iter().filter(is_lost).count() <= taken_out
    }

    /// Those that the catalog leads to, and so none that a later revision dropped.
    pub(super) fn dictionaries(&self) -> impl Iterator<Item = &Dictionary> {
        let mut waiting: Vec<_> = self.document.trailer.get(b"Root").into_iter().collect();
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            loop {
                match waiting.pop()? {
                    Object::Reference(id) if seen.insert(id) => {
                        waiting.extend(self.document.objects.get(id))
                    }
                    Object::Array(elements) => waiting.extend(elements),
                    Object::Dictionary(dict) | Object::Stream(Stream { dict, .. }) => {
                        waiting.extend(dict.as_hashmap().values());
                        return Some(dict);
                    }
                    _ => {}
                }
            }
        })
    }

    /// In order, and at least one.
    pub(super) fn pages(&self) -> Result<Vec<Page<'_>>> {
        let root = self.dictionary(self.document.catalog()?, b"Pages").ok_or("no page tree")?;
        let (mut pages, mut waiting, mut branches) = (Vec::new(), vec![vec![root]], HashSet::new());
        while let Some(lineage) = waiting.pop() {
            let node = lineage[lineage.len() - 1];
            if !node.has(b"Kids") {
                pages.push(Page { pdf: self, lineage });
                continue;
            }
            within_scope(
                branches.insert(std::ptr::from_ref(node)) && lineage.len() < DEEPEST_TREE,
            )?;
            for kid in self.get(node, b"Kids").ok_or("a lost branch")?.as_array()?.iter().rev() {
                waiting.push([&lineage[..], &[self.resolve(kid)?.as_dict()?]].concat());
            }
        }
        within_scope(!pages.is_empty()).map(|()| pages)
    }
}

impl<'a> Page<'a> {
    pub(super) fn inherited(&self, key: &[u8]) -> Option<&'a Object> {
        self.lineage.iter().rev().find_map(|node| self.pdf.get(node, key))
    }

    pub(super) fn number(&self, key: &[u8]) -> Option<f32> {
        self.inherited(key)?.as_float().ok()
    }

    /// Left, bottom, right and top.
    pub(super) fn visible_box(&self) -> Result<[f32; 4]> {
        let read = |key: &[u8]| {
            let [x1, y1, x2, y2] = self.pdf.numbers(self.inherited(key)?.as_array().ok()?)?;
            Some([x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2)])
        };
        let media = read(b"MediaBox").ok_or("a page has no size")?;
        let crop = read(b"CropBox").unwrap_or(media);
        Ok([
            media[0].max(crop[0]),
            media[1].max(crop[1]),
            media[2].min(crop[2]),
            media[3].min(crop[3]),
        ])
    }

    pub(super) fn content(&self) -> Result<Vec<u8>> {
        let own = self.lineage[self.lineage.len() - 1].as_hashmap().get(&b"Contents"[..]);
        let parts = match own.map(|contents| self.pdf.resolve(contents)).transpose()? {
            None | Some(Object::Null) => &[],
            Some(Object::Array(parts)) => &parts[..],
            Some(only) => std::slice::from_ref(only),
        };
        let mut content = Vec::new();
        for part in parts {
            content.append(&mut decoded(self.pdf.resolve(part)?.as_stream()?)?);
            content.push(b'\n');
        }
        Ok(content)
    }
}

pub(super) fn decoded(stream: &Stream) -> Result<Vec<u8>> {
    let is_only_deflated = stream.filters().is_ok_and(|filters| filters == [b"FlateDecode"]);
    if !is_only_deflated || stream.dict.has(b"DecodeParms") || stream.content.is_empty() {
        let plain = stream.get_plain_content_with_limit(LARGEST_STREAM_BYTES)?;
        // No encoding of nothing is this long, so a filter has given up in silence.
        return within_scope(!plain.is_empty() || stream.content.len() < 32).map(|()| plain);
    }
    let mut plain = Vec::with_capacity(stream.content.len() * 4);
    ZlibDecoder::new(&stream.content[..])
        .take(LARGEST_STREAM_BYTES as u64)
        .read_to_end(&mut plain)?;
    within_scope(plain.len() < LARGEST_STREAM_BYTES).map(|()| plain)
}
