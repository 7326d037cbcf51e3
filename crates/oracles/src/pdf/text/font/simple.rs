//! Fonts whose codes are single bytes: Type 1, TrueType and Type 3.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use lopdf::{Dictionary, Object, dictionary};

use super::program::Program;
use super::symbols::Repertoire;
use super::unnamed::UnnamedFont;
use super::{DoubtfulGlyphs, ToUnicode, UNITS_PER_EM, blank, float, is_text, names};
use crate::pdf::document::{Pdf, has_flag};
use crate::pdf::text::glyph::{Glyph, Meaning};
use crate::pdf::text::quirks::is_made_by;

/// The flag of a font whose characters are not all in the standard Latin set.
const SYMBOLIC: u32 = 3;
/// The width of a glyph in a standard font, which need not list its widths. A low estimate makes
/// gaps, which do less harm than overlaps.
const ESTIMATED_WIDTH: f32 = 0.45;
const COURIER_WIDTH: f32 = 0.6;
/// The Unicode blocks from arrows to dingbats.
const DINGBATS: RangeInclusive<char> = '\u{2190}'..='\u{27BF}';

pub(super) struct SimpleFont<'pdf> {
    pdf: &'pdf Pdf,
    dictionary: &'pdf Dictionary,
    repertoire: Repertoire,
    to_unicode: ToUnicode,
    doubtful_glyphs: DoubtfulGlyphs,
    /// The name of the encoding to which `differences` apply, or an empty name for the font's own.
    base_encoding: &'pdf [u8],
    differences: HashMap<u8, &'pdf [u8]>,
    program: OnceCell<Option<Program>>,
    is_encoding_true: OnceCell<bool>,
    unnamed: OnceCell<UnnamedFont>,
    /// The share of the font size that a width of 1 stands for.
    width_unit: f32,
    pub(super) em: f32,
}

impl<'pdf> SimpleFont<'pdf> {
    pub(super) fn new(
        pdf: &'pdf Pdf,
        dictionary: &'pdf Dictionary,
        repertoire: Repertoire,
        to_unicode: ToUnicode,
        doubtful_glyphs: DoubtfulGlyphs,
    ) -> Self {
        let (base_encoding, differences) = match pdf.dictionary(dictionary, b"Encoding") {
            Some(encoding) => (pdf.name(encoding, b"BaseEncoding"), differences(pdf, encoding)),
            None => (pdf.name(dictionary, b"Encoding"), HashMap::new()),
        };
        let mut width_unit = 1.0 / UNITS_PER_EM;
        let mut em = 1.0;
        // A Type 3 font has units of its own, such as pixels. Its widest glyph is about an em.
        if let Some([scale, ..]) = pdf.array(dictionary, b"FontMatrix") {
            width_unit = float(pdf, scale);
            let widths = pdf.array(dictionary, b"Widths").unwrap_or_default().iter();
            let widest = widths.map(|width| (float(pdf, width) * width_unit).abs());
            let widest = widest.fold(0.0, f32::max);
            if widest > 0.0 && !(0.2..3.0).contains(&widest) {
                em = widest;
            }
        }
        Self {
            pdf,
            dictionary,
            repertoire,
            to_unicode,
            doubtful_glyphs,
            base_encoding,
            differences,
            program: OnceCell::new(),
            is_encoding_true: OnceCell::new(),
            unnamed: OnceCell::new(),
            width_unit,
            em,
        }
    }

    pub(super) fn glyph(&self, code: u8) -> Glyph {
        Glyph::new(self.meaning(code), self.width(code))
    }

    fn meaning(&self, code: u8) -> Meaning {
        let name = self.differences.get(&code).copied();
        let mut mapped = self.to_unicode.text(code.into());
        // Ghostscript takes the numbered glyphs of any font for those of ZapfDingbats.
        if self.dictionary.has(b"CharProcs") && name.is_some_and(names::is_dingbat_number) {
            mapped = mapped.filter(|text| !text.starts_with(|first| DINGBATS.contains(&first)));
        }
        let mapped = self.repertoire.meaning(mapped);
        if let Meaning::Text(_) = mapped {
            return mapped;
        }
        if name == Some(b".notdef") {
            return if let Meaning::Unknown = mapped { blank() } else { mapped };
        }
        let is_mapped_privately = matches!(mapped, Meaning::Private);
        let encoded = match name {
            _ if self.repertoire == Repertoire::Pictures => None,
            Some(name) => names::text(name),
            None if !self.is_encoding_true() => None,
            None if is_mapped_privately => self.program().and_then(|own| own.text_of_code(code)),
            None => self.encoded_text(code),
        };
        match self.repertoire.meaning(encoded) {
            Meaning::Unknown if is_mapped_privately => mapped,
            Meaning::Unknown => self.meaning_of_nameless(code, name),
            known => known,
        }
    }

    /// Returns the text of a code that `Differences` leaves alone.
    fn encoded_text(&self, code: u8) -> Option<String> {
        if let Some(symbol) = self.repertoire.built_in(code) {
            return Some(symbol.to_string());
        }
        if !self.base_encoding.is_empty() {
            return named_encoding(self.pdf, self.base_encoding, code);
        }
        let is_true_type = self.pdf.name(self.dictionary, b"Subtype") == b"TrueType";
        let flags = self.descriptor().and_then(|descriptor| self.pdf.get(descriptor, b"Flags"));
        let is_symbolic = has_flag(flags, SYMBOLIC);
        match self.program() {
            Some(program) if is_symbolic || !is_true_type => program.text_of_code(code),
            None if is_symbolic && self.is_embedded() => None,
            _ if is_true_type => named_encoding(self.pdf, b"WinAnsiEncoding", code),
            _ => named_encoding(self.pdf, b"StandardEncoding", code),
        }
    }

    /// Returns whether the encoding mostly agrees with `ToUnicode`. A subset often numbers its
    /// glyphs afresh, and still names an encoding.
    fn is_encoding_true(&self) -> bool {
        *self.is_encoding_true.get_or_init(|| {
            if matches!(self.to_unicode, ToUnicode::Unparsable) && self.is_embedded() {
                return false;
            }
            let mut agreement = 0;
            for code in (b'!'..=b'~').filter(|code| !self.differences.contains_key(code)) {
                if let Some(mapped) = self.to_unicode.text(code.into())
                    && let Some(encoded) = self.encoded_text(code)
                {
                    agreement += if encoded == mapped { 1 } else { -1 };
                }
            }
            agreement >= 0
        })
    }

    fn meaning_of_nameless(&self, code: u8, name: Option<&[u8]>) -> Meaning {
        let has_own_glyphs = self.is_embedded() || self.dictionary.has(b"CharProcs");
        // Producers leave line ends and tabs in their strings, for which a font has no glyph.
        let is_absent = !has_own_glyphs || self.width(code) == 0.0 || b"\t\n\r".contains(&code);
        let has_encoding = !self.base_encoding.is_empty() || !has_own_glyphs;
        if name.is_none() && code.is_ascii_control() && code != 0 && has_encoding && is_absent {
            return blank();
        }
        let is_numbered = match name {
            Some(name) => names::is_number_of(name, code),
            None => matches!(self.to_unicode, ToUnicode::Absent | ToUnicode::Unparsable),
        };
        let inferred = self.unnamed.get_or_init(|| self.recognise()).meaning(code);
        inferred.filter(|_| is_numbered).unwrap_or_else(|| {
            self.doubtful_glyphs.meaning(names::usual_text(code).filter(|_| is_numbered))
        })
    }

    fn recognise(&self) -> UnnamedFont {
        let with_width = |code| (code, self.width(code));
        let mut named = self.differences.iter().filter(|(_, name)| **name != b".notdef");
        let codes: Vec<_> = named.clone().map(|(code, _)| with_width(*code)).collect();
        if self.dictionary.has(b"CharProcs")
            && !codes.is_empty()
            && named.all(|(code, name)| names::is_tex_bitmap(name, *code))
        {
            return UnnamedFont::of_tex_bitmaps(&codes, self.doubtful_glyphs);
        }
        if self.pdf.name(self.dictionary, b"Subtype") == b"TrueType"
            && !self.dictionary.has(b"Encoding")
            && is_made_by(self.pdf, "Ghostscript")
        {
            let first = self.pdf.number(self.dictionary, b"FirstChar").unwrap_or(0.0) as u8;
            let last = self.pdf.number(self.dictionary, b"LastChar").unwrap_or(0.0) as u8;
            let in_use = (first..=last).map(with_width).filter(|(_, width)| *width > 0.0);
            return UnnamedFont::of_true_type(&in_use.collect::<Vec<_>>());
        }
        UnnamedFont::Unrecognised
    }

    fn descriptor(&self) -> Option<&'pdf Dictionary> {
        self.pdf.dictionary(self.dictionary, b"FontDescriptor")
    }

    fn is_embedded(&self) -> bool {
        Program::stream(self.pdf, self.dictionary).is_some()
    }

    fn program(&self) -> Option<&Program> {
        self.program.get_or_init(|| Program::read(self.pdf, self.dictionary)).as_ref()
    }

    fn width(&self, code: u8) -> f32 {
        let pdf = self.pdf;
        let Some(widths) = pdf.array(self.dictionary, b"Widths") else {
            let is_courier = pdf.name(self.dictionary, b"BaseFont").starts_with(b"Courier");
            return if is_courier { COURIER_WIDTH } else { ESTIMATED_WIDTH };
        };
        let first = pdf.get(self.dictionary, b"FirstChar").map_or(0.0, |first| float(pdf, first));
        let listed = usize::from(code).checked_sub(first as usize).and_then(|at| widths.get(at));
        let width = listed.or_else(|| pdf.get(self.descriptor()?, b"MissingWidth"));
        width.map_or(0.0, |width| float(pdf, width)) * self.width_unit
    }
}

/// Reads `Differences`, in which a code is followed by the names for it and for the next codes.
fn differences<'pdf>(pdf: &'pdf Pdf, encoding: &'pdf Dictionary) -> HashMap<u8, &'pdf [u8]> {
    let mut names = HashMap::new();
    let mut next_code = 0;
    for entry in pdf.array(encoding, b"Differences").unwrap_or_default() {
        if let Ok(Object::Name(name)) = pdf.resolve(entry) {
            if let Ok(code) = u8::try_from(next_code) {
                names.insert(code, &name[..]);
            }
            next_code = i64::saturating_add(next_code, 1);
        } else {
            next_code = float(pdf, entry) as i64;
        }
    }
    names
}

/// Looks a code up in one of the encodings that the PDF specification lists.
fn named_encoding(pdf: &Pdf, name: &[u8], code: u8) -> Option<String> {
    // `lopdf` gives out its tables only as the encoding of a font.
    let font = dictionary! { "Type" => "Font", "Encoding" => Object::Name(name.to_vec()) };
    let text = font.get_font_encoding(&pdf.document).ok()?.bytes_to_string(&[code]).ok()?;
    (!text.is_empty() && is_text(&text)).then_some(text)
}
