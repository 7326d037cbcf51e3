//! Compares a needle with a page's text.

use memchr::memchr2_iter;

use super::glyph::is_right_to_left;
use crate::answer::{NoAnswer, Result};
use crate::normalise::{normalise, without_vowel_points};

/// Stands in a page's text for a hyphen that a needle may have or leave out.
pub(super) const OPTIONAL_HYPHEN: char = '\u{1}';
const OPTIONAL_HYPHEN_BYTE: u8 = OPTIONAL_HYPHEN as u8;

/// A needle with this many characters does not turn up by chance in text that is read wrongly.
const MIN_LONG_NEEDLE: usize = 4;

pub(super) struct Needle {
    text: String,
}

impl Needle {
    pub(super) fn new(typed: &str) -> Result<Self> {
        let text = comparable(typed);
        if text.is_empty() { Err(NoAnswer::BlankNeedle) } else { Ok(Self { text }) }
    }

    pub(super) fn is_long(&self) -> bool {
        self.text.chars().count() >= MIN_LONG_NEEDLE
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Returns whether the needle has a character that a font of symbols might draw.
    pub(super) fn has_symbol(&self) -> bool {
        self.text.contains(|character| {
            matches!(
                character,
                '$' | '*' | '¡'..='¿' | '\u{2000}'..='\u{2BFF}' | '\u{E000}'..='\u{F8FF}' | '\u{1F000}'..='\u{1FFFF}'
            )
        })
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        let text = comparable(text);
        self.is_in_comparable(&text)
            || without_vowel_points(&text).is_some_and(|bare| self.is_in_comparable(&bare))
    }

    fn is_in_comparable(&self, text: &str) -> bool {
        if contains(text, &self.text) {
            return true;
        }
        // Right-to-left text mirrors its brackets, and a font may name either the look or the sense.
        self.text.contains(|character| unmirrored(character).is_some())
            && text.contains(is_right_to_left)
            && contains(&without_mirroring(text), &without_mirroring(&self.text))
    }
}

/// Normalises a text, and removes white space, since a PDF may place words and hold no spaces.
fn comparable(text: &str) -> String {
    let mut text = normalise(text);
    text.retain(|character| character != ' ');
    if text.is_ascii() {
        return text;
    }
    // TeX sets the tilde of an address as an accent, or as the sign for "similar".
    text = text.replace(['˜', '∼'], "~");
    // Within a word, two Persian letters share their glyphs with Arabic ones.
    text = text.replace('\u{06CC}', "\u{064A}").replace('\u{06A9}', "\u{0643}");
    // The Thai vowel "am" is drawn as a ring and a stroke. The ring goes under a tone mark that is
    // typed before the vowel, and some fonts give one of the two glyphs the whole vowel.
    if text.contains('\u{0E4D}') {
        for tone in '\u{0E48}'..='\u{0E4B}' {
            text = text.replace(&format!("\u{0E4D}{tone}"), &format!("{tone}\u{0E4D}"));
            text = text.replace(
                &format!("\u{0E4D}\u{0E32}{tone}\u{0E32}"),
                &format!("{tone}\u{0E4D}\u{0E32}"),
            );
        }
        text = text.replace("\u{0E4D}\u{0E4D}", "\u{0E4D}");
        text = text.replace("\u{0E4D}\u{0E32}\u{0E32}", "\u{0E4D}\u{0E32}");
    }
    text
}

fn unmirrored(character: char) -> Option<char> {
    match character {
        '(' | ')' => Some('('),
        '[' | ']' => Some('['),
        '{' | '}' => Some('{'),
        '<' | '>' => Some('<'),
        '«' | '»' => Some('«'),
        _ => None,
    }
}

fn without_mirroring(text: &str) -> String {
    text.chars().map(|character| unmirrored(character).unwrap_or(character)).collect()
}

fn contains(text: &str, needle: &str) -> bool {
    let Some(first) = needle.bytes().next() else { return false };
    memchr2_iter(first, OPTIONAL_HYPHEN_BYTE, text.as_bytes()).any(|start| {
        let after = text.get(start..).and_then(|rest| after_match(rest, needle));
        // An accent after the match makes its last letter another letter.
        after
            .is_some_and(|after| !after.starts_with(|next| matches!(next, '\u{0300}'..='\u{036F}')))
    })
}

/// Returns the rest of a text that starts with the needle.
fn after_match<'a>(mut text: &'a str, needle: &str) -> Option<&'a str> {
    for wanted in needle.chars() {
        let after_hyphen = text.trim_start_matches(OPTIONAL_HYPHEN);
        text = match after_hyphen.strip_prefix(wanted) {
            Some(rest) => rest,
            None if wanted == '-' => text.strip_prefix(OPTIONAL_HYPHEN)?,
            None => return None,
        };
    }
    Some(text)
}
