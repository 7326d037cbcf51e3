//! The meaning of glyph names.

use read_fonts::ps::agl;

use super::is_text;

/// Names in TeX's fonts that Adobe's list lacks, each followed by its text.
const TEX_NAMES: &str = "angbracketleft ⟨ angbracketright ⟩ bardbl ‖ ceilingleft ⌈ ceilingright ⌉ \
    check ✓ circlecopyrt ◯ circledot ⊙ dotlessj ȷ epsilon1 ϵ floorleft ⌊ floorright ⌋ \
    greatermuch ≫ Ifractur ℑ lessmuch ≪ lscript ℓ negationslash \u{0338} owner ∋ pi1 ϖ prime ′ \
    Rfractur ℜ rho1 ϱ similarequal ≃ square □ squaresolid ■ star ⋆ suppress \u{0337} triangle △ \
    triangleleft ◁ triangleright ▷ vector \u{20D7} visiblespace ␣ visualspace ␣ \
    compwordmark \u{200C} cwm \u{200C} hyphenchar - sfthyphen - nbspace \u{00A0} \
    Germandbls SS SS SS Ng Ŋ ng ŋ perthousandzero 0 rangedash – punctdash —";

/// The endings that name a size or style of another glyph.
const VARIANTS: [&str; 12] = [
    "big", "Big", "bigg", "Bigg", "display", "text", "wide", "wider", "widest", "oldstyle",
    "fitted", "alt",
];

/// Returns the text of a glyph name, if every part of the name is known.
pub(super) fn text(name: &[u8]) -> Option<String> {
    let name = str::from_utf8(name).ok()?;
    let (stem, _variant) = agl::split_variant(name);
    let text: String = stem.split('_').map(part_text).collect::<Option<_>>()?;
    is_text(&text).then_some(text)
}

fn part_text(name: &str) -> Option<String> {
    let listed = |name: &str| {
        let text: String = agl::name_to_chars(name).collect();
        (!is_dingbat_number(name.as_bytes()) && !text.is_empty()).then_some(text)
    };
    let mut words = TEX_NAMES.split(' ');
    let mut tex_names = std::iter::from_fn(|| words.next().zip(words.next()));
    listed(name)
        .or_else(|| tex_names.find(|entry| entry.0 == name).map(|entry| entry.1.to_owned()))
        .or_else(|| VARIANTS.iter().find_map(|ending| listed(name.strip_suffix(ending)?)))
}

/// Returns whether a name is like `a12`. Adobe's list has such names for ZapfDingbats, but other
/// fonts use them to number their glyphs.
pub(super) fn is_dingbat_number(name: &[u8]) -> bool {
    matches!(name, [b'a', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

/// Returns whether a name only repeats its code, as `a65` and `G41` do for 65.
pub(super) fn is_number_of(name: &[u8], code: u8) -> bool {
    let name = String::from_utf8_lossy(name);
    let decimal = name.trim_start_matches(char::is_alphabetic).parse();
    let hexadecimal = name.get(1..).map(|digits| u8::from_str_radix(digits, 16));
    decimal == Ok(code) || hexadecimal == Some(Ok(code))
}

/// Returns whether a name is the one that pdfTeX or dvipdfmx gives to the bitmap for a code.
pub(super) fn is_tex_bitmap(name: &[u8], code: u8) -> bool {
    name == format!("a{code}").as_bytes() || name == format!("x{code:02X}").as_bytes()
}

/// Returns the text that a code has in ASCII, in Latin-1 and in TeX's encodings alike, or the
/// ligature that TeX has there.
pub(super) fn usual_text(code: u8) -> Option<String> {
    let ligature = match code {
        11 | 27 => "ff",
        12 | 28 => "fi",
        13 | 29 => "fl",
        14 | 30 => "ffi",
        15 | 31 => "ffl",
        b' '..=b'~' | 0xC0..=0xFE => return Some(char::from(code).to_string()),
        _ => return None,
    };
    Some(ligature.to_owned())
}
