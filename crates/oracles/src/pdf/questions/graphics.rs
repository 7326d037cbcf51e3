//! Questions about a PDF's fonts, images, colours and graphics states.

use std::collections::HashSet;
use std::ptr;

use lopdf::{Dictionary, Object, Stream};

use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::objects::{any_dictionary, any_object, any_stream};
use crate::pdf::page::{Page, any_page};
use crate::pdf::stream::{self, Filter};
use crate::pdf::{content, fonts};

const CMYK_COMPONENTS: f32 = 4.0;

pub(crate) const GRAPHICS: Family = Family {
    manifests: include_str!("../../../manifests/pdf-graphics.toml"),
    questions: &[
        ("pdf.fonts-not-embedded", |file| any_page(file, fonts::uses_unembedded_font)),
        ("pdf.lists-unembedded-font", |file| ask(file, lists_unembedded_font)),
        ("pdf.has-cid-font", |file| {
            any_dictionary(file, |pdf, keys| font_kind(pdf, keys) == b"Type0")
        }),
        ("pdf.has-type3-font", |file| {
            any_dictionary(file, |pdf, keys| font_kind(pdf, keys) == b"Type3")
        }),
        ("pdf.has-font-without-tounicode", |file| any_dictionary(file, is_font_without_unicode)),
        ("pdf.has-image", |file| any_page(file, content::draws_image)),
        ("pdf.has-cmyk-image", |file| any_stream(file, is_cmyk_image)),
        ("pdf.has-ccitt-image", |file| has_filter(file, Filter::Ccitt)),
        ("pdf.has-jbig2-image", |file| has_filter(file, Filter::Jbig2)),
        ("pdf.has-jpeg2000-image", |file| has_filter(file, Filter::Jpeg2000)),
        ("pdf.has-lzw-stream", |file| has_filter(file, Filter::Lzw)),
        ("pdf.has-postscript-xobject", |file| any_stream(file, is_postscript)),
        ("pdf.has-icc-color-space", |file| {
            any_object(file, |pdf, space| icc_profile(pdf, space).is_some())
        }),
        ("pdf.has-spot-color", |file| any_object(file, is_spot_colour_space)),
        ("pdf.has-overprint", |file| any_dictionary(file, has_overprint)),
        ("pdf.has-transparency", |file| any_dictionary(file, has_transparency)),
    ],
};

fn lists_unembedded_font(pdf: &Pdf) -> Result<bool> {
    let mut pending: Vec<_> = Page::all_in(pdf)?.iter().filter_map(Page::resources).collect();
    let mut visited = HashSet::new();
    let mut listed = Vec::new();
    while let Some(resources) = pending.pop() {
        if !visited.insert(ptr::from_ref(resources)) {
            continue;
        }
        listed.extend(dictionaries_in(pdf, resources, b"Font"));
        for (_, xobject) in pdf.entries(resources, b"XObject") {
            if let Object::Stream(form) = xobject {
                pending.extend(pdf.dictionary(&form.dict, b"Resources"));
            }
        }
    }
    pdf.any(listed, |font| Ok(!fonts::is_embedded(pdf, font)))
}

/// Returns the dictionaries in one category of resources.
fn dictionaries_in<'a>(
    pdf: &'a Pdf,
    resources: &'a Dictionary,
    category: &[u8],
) -> Vec<&'a Dictionary> {
    let entries = pdf.entries(resources, category).into_iter();
    entries.filter_map(|(_, resource)| resource.as_dict().ok()).collect()
}

/// Returns the subtype of a dictionary that may be a font. Readers accept a font without `Type`.
fn font_kind<'a>(pdf: &'a Pdf, keys: &'a Dictionary) -> &'a [u8] {
    match pdf.name(keys, b"Type") {
        b"Font" | b"" => pdf.name(keys, b"Subtype"),
        _ => b"",
    }
}

fn is_font_without_unicode(pdf: &Pdf, keys: &Dictionary) -> bool {
    let needs_map = match font_kind(pdf, keys) {
        b"Type0" => true,
        b"Type1" | b"MMType1" | b"TrueType" | b"Type3" => !has_standard_encoding(pdf, keys),
        _ => false,
    };
    needs_map && !pdf.has(keys, b"ToUnicode")
}

fn has_standard_encoding(pdf: &Pdf, font: &Dictionary) -> bool {
    let name = match pdf.dictionary(font, b"Encoding") {
        Some(encoding) => pdf.name(encoding, b"BaseEncoding"),
        None => pdf.name(font, b"Encoding"),
    };
    matches!(name, b"WinAnsiEncoding" | b"MacRomanEncoding" | b"MacExpertEncoding")
}

fn has_filter(file: &[u8], filter: Filter) -> Result<bool> {
    any_stream(file, |_, stream| stream::filters(stream).contains(&filter))
}

fn is_postscript(pdf: &Pdf, stream: &Stream) -> bool {
    match pdf.name(&stream.dict, b"Subtype") {
        b"PS" => true,
        b"Form" => pdf.name(&stream.dict, b"Subtype2") == b"PS",
        _ => false,
    }
}

fn is_cmyk_image(pdf: &Pdf, stream: &Stream) -> bool {
    if pdf.name(&stream.dict, b"Subtype") != b"Image" {
        return false;
    }
    let Some(space) = pdf.get(&stream.dict, b"ColorSpace") else { return false };
    match icc_profile(pdf, space) {
        Some(profile) => pdf.number(&profile.dict, b"N") == Some(CMYK_COMPONENTS),
        None => colour_space_family(pdf, space) == b"DeviceCMYK",
    }
}

/// A colour space is the name of a family, or an array of that name and the family's parameters.
fn colour_space_family<'a>(pdf: &'a Pdf, space: &'a Object) -> &'a [u8] {
    let family = space.as_array().ok().and_then(|parts| parts.first()).unwrap_or(space);
    pdf.resolve(family).ok().and_then(|family| family.as_name().ok()).unwrap_or_default()
}

fn icc_profile<'a>(pdf: &'a Pdf, space: &'a Object) -> Option<&'a Stream> {
    if colour_space_family(pdf, space) != b"ICCBased" {
        return None;
    }
    pdf.resolve(space.as_array().ok()?.get(1)?).ok()?.as_stream().ok()
}

fn is_spot_colour_space(pdf: &Pdf, space: &Object) -> bool {
    // The family is followed by the inks, another colour space, and a function into that space.
    matches!(space.as_array().map(Vec::as_slice), Ok([_, _, _, _, ..]))
        && matches!(colour_space_family(pdf, space), b"Separation" | b"DeviceN")
}

/// Returns the graphics states that a dictionary is or has. A state need not name its type.
fn graphics_states<'a>(pdf: &'a Pdf, keys: &'a Dictionary) -> Vec<&'a Dictionary> {
    if pdf.name(keys, b"Type") == b"ExtGState" {
        vec![keys]
    } else if keys.has(b"PatternType") {
        pdf.dictionaries(keys, b"ExtGState")
    } else {
        dictionaries_in(pdf, keys, b"ExtGState")
    }
}

fn has_overprint(pdf: &Pdf, keys: &Dictionary) -> bool {
    let states = graphics_states(pdf, keys);
    states.iter().any(|state| pdf.is_true(state, b"OP") || pdf.is_true(state, b"op"))
}

fn has_transparency(pdf: &Pdf, keys: &Dictionary) -> bool {
    if pdf.name(keys, b"Subtype") == b"Image" {
        return pdf.stream(keys, b"SMask").is_some();
    }
    graphics_states(pdf, keys).iter().any(|state| is_transparent(pdf, state))
}

fn is_transparent(pdf: &Pdf, state: &Dictionary) -> bool {
    let is_see_through = |key| pdf.number(state, key).is_some_and(|opacity| opacity < 1.0);
    // In a list of blend modes, those after the first are only fallbacks.
    let blend_mode = pdf.one_or_many(state, b"BM").first().and_then(|mode| mode.as_name().ok());
    is_see_through(b"CA")
        || is_see_through(b"ca")
        || pdf.dictionary(state, b"SMask").is_some()
        || !matches!(blend_mode, None | Some(b"Normal" | b"Compatible"))
}
