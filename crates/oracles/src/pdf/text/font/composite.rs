//! Type 0 fonts, in which a CMap turns codes of any length into the numbers (CIDs) of glyphs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use hayro_cmap::{CMap, CMapName, CidFamily, WritingMode};
use lopdf::{Dictionary, Object};

use super::ghostscript::Garbling;
use super::program::Program;
use super::symbols::Repertoire;
use super::{
    DoubtfulGlyphs, ToUnicode, UNITS_PER_EM, float, is_text, mapped_text, number, parse_cmap,
};
use crate::pdf::document::Pdf;
use crate::pdf::stream;
use crate::pdf::text::glyph::{Glyph, Meaning};

const MAX_CODE_BYTES: u8 = 4;

/// The predefined CMaps that have been parsed, by name. Each is large, and many fonts share it.
#[derive(Default)]
pub(super) struct PredefinedCMaps(HashMap<Vec<u8>, Option<Rc<CMap>>>);

impl PredefinedCMaps {
    fn get(&mut self, name: CMapName<'_>) -> Option<Rc<CMap>> {
        let parse = || match name {
            // These need no unpacking of the others.
            CMapName::IdentityH => Some(CMap::identity_h()),
            CMapName::IdentityV => Some(CMap::identity_v()),
            _ => parse_cmap(hayro_cmap::load_embedded(name)?),
        };
        self.0.entry(name.to_bytes().to_vec()).or_insert_with(|| parse().map(Rc::new)).clone()
    }
}

pub(super) struct CompositeFont<'pdf> {
    pdf: &'pdf Pdf,
    /// The dictionary of the font that holds the glyphs.
    descendant: Option<&'pdf Dictionary>,
    repertoire: Repertoire,
    to_unicode: ToUnicode,
    doubtful_glyphs: DoubtfulGlyphs,
    encoding_name: &'pdf [u8],
    encoding: Option<Rc<CMap>>,
    /// The text of each CID, if the font has one of Adobe's character collections.
    collection: Option<Rc<CMap>>,
    /// The last CID and the width of each range, by its first CID.
    widths: BTreeMap<u32, (u32, f32)>,
    program: OnceCell<Option<Program>>,
    glyph_ids: OnceCell<Option<Vec<u8>>>,
    garbling: OnceCell<Option<Garbling>>,
}

impl<'pdf> CompositeFont<'pdf> {
    pub(super) fn new(
        pdf: &'pdf Pdf,
        dictionary: &'pdf Dictionary,
        repertoire: Repertoire,
        to_unicode: ToUnicode,
        doubtful_glyphs: DoubtfulGlyphs,
        cmaps: &mut PredefinedCMaps,
    ) -> Self {
        let descendant = pdf.first_dictionary_in(dictionary, b"DescendantFonts");
        let descendant = descendant.or(pdf.dictionary(dictionary, b"DescendantFonts"));
        let encoding = pdf.get(dictionary, b"Encoding").and_then(|map| encoding(pdf, map, cmaps));
        let of_encoding =
            encoding.as_ref().and_then(|map| map.metadata().character_collection.as_ref());
        let collection = of_encoding.and_then(|collection| collection.family.ucs2_cmap());
        let collection = collection.or_else(|| family(pdf, descendant?)?.ucs2_cmap());
        Self {
            pdf,
            descendant,
            repertoire,
            to_unicode,
            doubtful_glyphs,
            encoding_name: pdf.name(dictionary, b"Encoding"),
            collection: collection.and_then(|name| cmaps.get(name)),
            encoding,
            widths: descendant.map(|font| widths(pdf, font)).unwrap_or_default(),
            program: OnceCell::new(),
            glyph_ids: OnceCell::new(),
            garbling: OnceCell::new(),
        }
    }

    pub(super) fn is_vertical(&self) -> bool {
        let mode = self.encoding.as_ref().and_then(|map| map.metadata().writing_mode);
        mode == Some(WritingMode::Vertical) || self.encoding_name.ends_with(b"-V")
    }

    /// Returns how many bytes the first code has. `codes` is not empty.
    pub(super) fn code_length(&self, codes: &[u8]) -> usize {
        let usual = codes.len().min(2);
        if self.encoding_name.starts_with(b"Identity") || self.has_unicode_codes() {
            let is_surrogate_pair =
                self.has_unicode_codes() && matches!(codes, [0xD8..=0xDB, _, _, _, ..]);
            return if is_surrogate_pair { 4 } else { usual };
        }
        let mut lengths = (1..=MAX_CODE_BYTES).map(usize::from);
        lengths
            .find(|length| codes.get(..*length).and_then(|code| self.cid(code)).is_some())
            .unwrap_or(usual)
    }

    /// Returns whether the codes are UTF-16, as in `UniJIS-UCS2-H`.
    fn has_unicode_codes(&self) -> bool {
        let mut parts = self.encoding_name.split(|byte| *byte == b'-');
        self.encoding_name.starts_with(b"Uni") && matches!(parts.nth(1), Some(b"UCS2" | b"UTF16"))
    }

    fn cid(&self, code: &[u8]) -> Option<u32> {
        self.encoding.as_ref()?.lookup_cid_code(number(code), u8::try_from(code.len()).ok()?)
    }

    pub(super) fn glyph(&self, code: &[u8]) -> Glyph {
        let text = self.text(code);
        let meaning = match text {
            Some(_) if self.may_be_garbled(code) => self.doubtful_glyphs.meaning(text),
            None if self.is_missing_glyph(code) => Meaning::Missing,
            _ => self.repertoire.meaning(text),
        };
        Glyph::new(meaning, self.width(code) / UNITS_PER_EM)
    }

    fn may_be_garbled(&self, code: &[u8]) -> bool {
        let garbling = self.garbling.get_or_init(|| {
            // A glyph of the default width is not listed, but a short code is cheap to try.
            let codes = (0..=u8::MAX.into()).chain(self.widths.keys().copied());
            Garbling::of(self.pdf, &self.to_unicode, codes).filter(|_| self.collection.is_none())
        });
        garbling.as_ref().is_some_and(|font| font.may_affect(&self.to_unicode, number(code)))
    }

    /// Returns whether a code is that of the font's first glyph, which is the box for a character
    /// that it lacks. A font that maps none of its glyphs may have numbered them afresh.
    fn is_missing_glyph(&self, code: &[u8]) -> bool {
        self.cid(code) == Some(0)
            && self.encoding_name.starts_with(b"Identity")
            && matches!(self.to_unicode, ToUnicode::Map(_))
            && self.descendant.is_some_and(|font| self.pdf.stream(font, b"CIDToGIDMap").is_none())
    }

    fn text(&self, code: &[u8]) -> Option<String> {
        // Without the encoding, it is not even known where a code ends.
        if self.encoding.is_none() && !self.has_unicode_codes() {
            return None;
        }
        if let Some(text) = self.to_unicode.text(number(code)) {
            return Some(text);
        }
        let text = if self.has_unicode_codes() {
            encoding_rs::UTF_16BE.decode_without_bom_handling(code).0.into_owned()
        } else {
            // CID 0 is the box that stands for a missing glyph.
            let cid = self.cid(code).filter(|cid| *cid != 0)?;
            match &self.collection {
                Some(collection) => mapped_text(collection, cid)?,
                None => self.text_in_program(cid)?,
            }
        };
        is_text(&text).then_some(text)
    }

    fn text_in_program(&self, cid: u32) -> Option<String> {
        let font = self.descendant?;
        let program = self.program.get_or_init(|| Program::read(self.pdf, font)).as_ref()?;
        let Some(Object::Stream(map)) = self.pdf.get(font, b"CIDToGIDMap") else {
            return program.text_of_glyph(cid);
        };
        let glyph_ids = self.glyph_ids.get_or_init(|| stream::decompress(map).ok()).as_ref()?;
        program.text_of_glyph(number(glyph_ids.chunks(2).nth(cid as usize)?))
    }

    fn width(&self, code: &[u8]) -> f32 {
        // Vertical text advances downwards, and nearly always by a whole em.
        if self.is_vertical() {
            return -UNITS_PER_EM;
        }
        let cid = self.cid(code).unwrap_or(0);
        if let Some((_, (last, width))) = self.widths.range(..=cid).next_back()
            && cid <= *last
        {
            return *width;
        }
        let default = self.descendant.and_then(|font| self.pdf.get(font, b"DW"));
        default.map_or(UNITS_PER_EM, |width| float(self.pdf, width))
    }
}

fn encoding(pdf: &Pdf, encoding: &Object, cmaps: &mut PredefinedCMaps) -> Option<Rc<CMap>> {
    let Object::Stream(embedded) = encoding else {
        return cmaps.get(CMapName::from_bytes(encoding.as_name().ok()?));
    };
    let data = stream::decompress(embedded).ok()?;
    let map = match cmaps.get(CMapName::from_bytes(pdf.name(&embedded.dict, b"UseCMap"))) {
        Some(base) => CMap::parse_with_base(&data, CMap::clone(&base)),
        None => parse_cmap(&data),
    };
    map.map(Rc::new)
}

fn family(pdf: &Pdf, font: &Dictionary) -> Option<CidFamily> {
    let info = pdf.dictionary(font, b"CIDSystemInfo")?;
    let registry = pdf.get(info, b"Registry")?.as_str().ok()?;
    let ordering = pdf.get(info, b"Ordering")?.as_str().ok()?;
    Some(CidFamily::from_registry_ordering(registry, ordering))
}

/// Reads `W`, whose entries are a CID and a list of widths, or two CIDs and one width.
fn widths(pdf: &Pdf, font: &Dictionary) -> BTreeMap<u32, (u32, f32)> {
    let mut widths = BTreeMap::new();
    let mut entries = pdf.array(font, b"W").unwrap_or_default().iter();
    while let Some((first, second)) = entries.next().zip(entries.next()) {
        let first = float(pdf, first) as u32;
        if let Ok(Object::Array(listed)) = pdf.resolve(second) {
            for (cid, width) in (first..=u32::MAX).zip(listed) {
                widths.insert(cid, (cid, float(pdf, width)));
            }
        } else if let Some(width) = entries.next() {
            widths.insert(first, (float(pdf, second) as u32, float(pdf, width)));
        }
    }
    widths
}
