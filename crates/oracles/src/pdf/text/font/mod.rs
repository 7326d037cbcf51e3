//! What a font's character codes mean, and how wide their glyphs are.
//!
//! `hayro-cmap` reads CMaps and holds the predefined ones. `read-fonts` reads embedded fonts and
//! holds Adobe's list of glyph names. A code that none of these explains is reported as unknown,
//! where a viewer would fall back on some encoding.

mod composite;
mod ghostscript;
mod names;
mod program;
mod simple;
mod symbols;
mod unnamed;
mod widths;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use hayro_cmap::{BfString, CMap, CMapName};
use lopdf::{Dictionary, Object};

use self::composite::{CompositeFont, PredefinedCMaps};
use self::simple::SimpleFont;
use self::symbols::Repertoire;
use super::glyph::{Glyph, Meaning, Role};
use crate::answer::Result;
use crate::pdf::document::Pdf;
use crate::pdf::stream;

/// The cache is emptied at this many fonts, since a merged document has new ones on every page.
const MAX_CACHED_FONTS: usize = 256;
/// Widths are given in thousandths of the font size.
const UNITS_PER_EM: f32 = 1000.0;

/// What to make of a glyph whose text is only likely. Either way the glyph counts as unreadable,
/// so it can lead to a 1 and never to a 0.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::pdf) enum DoubtfulGlyphs {
    Read,
    Skip,
}

impl DoubtfulGlyphs {
    fn meaning(self, likely_text: Option<String>) -> Meaning {
        likely_text.filter(|_| self == Self::Read).map_or(Meaning::Unknown, Meaning::Doubtful)
    }
}

/// The fonts of a document, each of which is read when it is first used.
pub(in crate::pdf) struct Fonts<'pdf> {
    pdf: &'pdf Pdf,
    doubtful_glyphs: DoubtfulGlyphs,
    by_address: HashMap<*const Dictionary, Result<Font<'pdf>>>,
    cmaps: PredefinedCMaps,
}

impl<'pdf> Fonts<'pdf> {
    pub(in crate::pdf) fn new(pdf: &'pdf Pdf, doubtful_glyphs: DoubtfulGlyphs) -> Self {
        Self { pdf, doubtful_glyphs, by_address: HashMap::new(), cmaps: PredefinedCMaps::default() }
    }

    pub(super) fn get(&mut self, dictionary: &'pdf Dictionary) -> Result<&mut Font<'pdf>> {
        if self.by_address.len() > MAX_CACHED_FONTS {
            self.by_address.clear();
        }
        let font = match self.by_address.entry(dictionary) {
            Entry::Occupied(cached) => cached.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Font::new(self.pdf, dictionary, self.doubtful_glyphs, &mut self.cmaps))
            }
        };
        font.as_mut().map_err(|error| *error)
    }

    /// Returns whether codes are known to be spaces. Codes that cannot be read are not.
    pub(in crate::pdf) fn are_spaces(&mut self, font: &'pdf Dictionary, mut codes: &[u8]) -> bool {
        let Ok(font) = self.get(font) else { return false };
        while let Some((glyph, _)) = font.take_glyph(&mut codes) {
            if glyph.role != Role::Blank {
                return false;
            }
        }
        true
    }
}

pub(super) struct Font<'pdf> {
    kind: Kind<'pdf>,
    /// The glyphs that have been used, for codes of one byte and for longer codes.
    by_byte: Vec<Option<Rc<Glyph>>>,
    by_longer_code: HashMap<u32, Option<Rc<Glyph>>>,
}

enum Kind<'pdf> {
    Simple(SimpleFont<'pdf>),
    Composite(CompositeFont<'pdf>),
}

impl<'pdf> Font<'pdf> {
    fn new(
        pdf: &'pdf Pdf,
        dictionary: &'pdf Dictionary,
        doubtful_glyphs: DoubtfulGlyphs,
        cmaps: &mut PredefinedCMaps,
    ) -> Result<Self> {
        let repertoire = Repertoire::of(pdf.name(dictionary, b"BaseFont"));
        let to_unicode = ToUnicode::read(pdf, dictionary)?;
        let kind = if pdf.name(dictionary, b"Subtype") == b"Type0" {
            Kind::Composite(CompositeFont::new(
                pdf,
                dictionary,
                repertoire,
                to_unicode,
                doubtful_glyphs,
                cmaps,
            ))
        } else {
            Kind::Simple(SimpleFont::new(pdf, dictionary, repertoire, to_unicode, doubtful_glyphs))
        };
        Ok(Self { kind, by_byte: vec![None; 256], by_longer_code: HashMap::new() })
    }

    pub(super) fn is_vertical(&self) -> bool {
        matches!(&self.kind, Kind::Composite(font) if font.is_vertical())
    }

    /// Returns about how high a line is at a font size of 1.
    pub(super) fn em(&self) -> f32 {
        match &self.kind {
            Kind::Simple(font) => font.em,
            Kind::Composite(_) => 1.0,
        }
    }

    /// Takes the first code off a string. Returns its glyph, and the code.
    pub(super) fn take_glyph<'a>(
        &mut self,
        codes: &mut &'a [u8],
    ) -> Option<(&Rc<Glyph>, &'a [u8])> {
        let first = *codes.first()?;
        let length = match &self.kind {
            Kind::Simple(_) => 1,
            Kind::Composite(font) => font.code_length(codes),
        };
        let code = codes.split_off(..length)?;
        let cached = match length {
            1 => self.by_byte.get_mut(usize::from(first))?,
            _ => self.by_longer_code.entry(number(code)).or_default(),
        };
        let glyph = cached.get_or_insert_with(|| match &self.kind {
            Kind::Simple(font) => Rc::new(font.glyph(first)),
            Kind::Composite(font) => Rc::new(font.glyph(code)),
        });
        Some((glyph, code))
    }
}

fn number(code: &[u8]) -> u32 {
    code.iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}

/// A font's own map from codes to text.
enum ToUnicode {
    Absent,
    Unparsable,
    /// Each code is the number of its character.
    Identity,
    Map(Box<CMap>),
}

impl ToUnicode {
    fn read(pdf: &Pdf, font: &Dictionary) -> Result<Self> {
        Ok(match pdf.get(font, b"ToUnicode") {
            Some(Object::Stream(map)) => {
                let map = parse_cmap(&stream::decompress(map)?);
                map.map_or(Self::Unparsable, |map| Self::Map(Box::new(map)))
            }
            Some(Object::Name(name)) if name.starts_with(b"Identity") => Self::Identity,
            _ => Self::Absent,
        })
    }

    fn text(&self, code: u32) -> Option<String> {
        let text = match self {
            Self::Absent | Self::Unparsable => None,
            Self::Identity => char::from_u32(code).map(String::from),
            // Some producers write this map with the operators that are meant for CIDs.
            Self::Map(map) => mapped_text(map, code)
                .or_else(|| char::from_u32(map.lookup_cid_code(code, 2)?).map(String::from)),
        };
        text.filter(|text| is_text(text)).and_then(ghostscript::repaired)
    }
}

fn parse_cmap(data: &[u8]) -> Option<CMap> {
    CMap::parse(data, |name: CMapName<'_>| hayro_cmap::load_embedded(name))
}

fn mapped_text(map: &CMap, code: u32) -> Option<String> {
    Some(match map.lookup_bf_string(code)? {
        BfString::Char(character) => character.to_string(),
        BfString::String(text) => text,
    })
}

/// Returns whether a text is free of the characters that producers write for "unknown".
fn is_text(text: &str) -> bool {
    let is_placeholder = |character: char| {
        matches!(character, '\u{FFFD}'..='\u{FFFF}')
            || (character.is_control() && !character.is_whitespace())
    };
    !text.contains(is_placeholder)
}

/// Returns a resolved number, or 0.
fn float(pdf: &Pdf, object: &Object) -> f32 {
    pdf.resolve(object).ok().and_then(|number| number.as_float().ok()).unwrap_or(0.0)
}

fn blank() -> Meaning {
    Meaning::Text(String::new())
}
