//! What an embedded font file says about its glyphs, for a PDF that says nothing itself.

use std::collections::HashMap;

use lopdf::{Dictionary, Stream};
use read_fonts::ps::cff::CffFontRef;
use read_fonts::ps::type1::Type1Font;
use read_fonts::tables::cmap::{CmapIterLimits, PlatformId};
use read_fonts::types::{GlyphId, Tag};
use read_fonts::{FontRef, TableProvider};

use super::names;
use crate::pdf::document::Pdf;
use crate::pdf::fonts::FONT_FILE_KEYS;
use crate::pdf::stream;

/// A TrueType font of symbols has its codes at this offset.
const SYMBOL_OFFSET: u32 = 0xF000;
const MAX_CHARACTER_MAPS: usize = 8;

#[derive(Default)]
pub(super) struct Program {
    /// The glyph of each code, in the font's own encoding.
    glyphs: HashMap<u8, u32>,
    texts: HashMap<u32, String>,
}

impl Program {
    pub(super) fn stream<'pdf>(pdf: &'pdf Pdf, font: &'pdf Dictionary) -> Option<&'pdf Stream> {
        let descriptor = pdf.dictionary(font, b"FontDescriptor")?;
        FONT_FILE_KEYS.iter().find_map(|key| pdf.get(descriptor, key)?.as_stream().ok())
    }

    pub(super) fn read(pdf: &Pdf, font: &Dictionary) -> Option<Self> {
        let data = stream::decompress(Self::stream(pdf, font)?).ok()?;
        let mut program = Self::default();
        if let Ok(font) = FontRef::from_index(&data, 0) {
            if let Some(outlines) = font.table_data(Tag::new(b"CFF ")) {
                program.add_compact(outlines.as_bytes());
            }
            program.add_true_type(&font);
        } else if let Ok(font) = Type1Font::new(&data) {
            let encoding = font.encoding()?;
            for code in 0..=u8::MAX {
                program.glyphs.insert(code, code.into());
                program.add_name(code.into(), encoding.glyph_name(code).map(str::as_bytes));
            }
        } else {
            program.add_compact(&data)?;
        }
        Some(program)
    }

    pub(super) fn text_of_code(&self, code: u8) -> Option<String> {
        self.text_of_glyph(*self.glyphs.get(&code)?)
    }

    pub(super) fn text_of_glyph(&self, glyph: u32) -> Option<String> {
        self.texts.get(&glyph).cloned()
    }

    fn add_name(&mut self, glyph: u32, name: Option<&[u8]>) {
        if let Some(text) = name.and_then(names::text) {
            self.texts.entry(glyph).or_insert(text);
        }
    }

    /// Reads a font in the Compact Font Format.
    fn add_compact(&mut self, data: &[u8]) -> Option<()> {
        let font = CffFontRef::new(data, 0, None).ok().filter(|font| !font.is_cid())?;
        let charset = font.charset()?;
        for (glyph, name) in charset.iter() {
            self.add_name(glyph.to_u32(), font.string(name));
        }
        let encoding = font.encoding()?;
        for code in 0..=u8::MAX {
            self.glyphs.extend(encoding.map(code).map(|glyph| (code, glyph.to_u32())));
        }
        Some(())
    }

    fn add_true_type(&mut self, font: &FontRef<'_>) {
        self.add_character_maps(font);
        if let Ok(post) = font.post() {
            for (glyph, name) in post.glyph_names() {
                self.add_name(glyph.to_u32(), Some(name.as_bytes()));
            }
        }
    }

    fn add_character_maps(&mut self, font: &FontRef<'_>) -> Option<()> {
        let cmap = font.cmap().ok()?;
        for record in cmap.encoding_records().iter().take(MAX_CHARACTER_MAPS) {
            let Ok(map) = record.subtable(cmap.offset_data()) else { continue };
            for code in 0..=u8::MAX {
                let glyph = map.map_codepoint(SYMBOL_OFFSET + u32::from(code));
                let glyph = glyph.or(map.map_codepoint(code));
                if let Some(glyph) = glyph.filter(|glyph| *glyph != GlyphId::NOTDEF) {
                    self.glyphs.entry(code).or_insert(glyph.to_u32());
                }
            }
            let is_unicode = matches!(
                (record.platform_id(), record.encoding_id()),
                (PlatformId::Unicode, _) | (PlatformId::Windows, 1 | 10)
            );
            if is_unicode {
                for (number, glyph) in map.iter_with_limits(CmapIterLimits::default_for_font(font))
                {
                    let character = char::from_u32(number).filter(|found| !found.is_control());
                    if let Some(character) = character.filter(|_| glyph != GlyphId::NOTDEF) {
                        self.texts.entry(glyph.to_u32()).or_insert_with(|| character.to_string());
                    }
                }
            }
        }
        Some(())
    }
}
