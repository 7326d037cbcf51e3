//! Undoes the reordering of syllables in the scripts of India.
//!
//! Some vowel signs are drawn before the consonants that they follow, and an "r" that starts a
//! syllable is drawn on its end. Without `ActualText`, a PDF has them in the order of drawing.

/// The Unicode blocks from Devanagari to Malayalam, each with the same letters at the same offsets.
const BLOCKS: std::ops::RangeInclusive<char> = '\u{0900}'..='\u{0D7F}';
const BLOCK_SIZE: u32 = 0x80;
const NUKTA: u32 = 0x3C;
/// The sign that joins a consonant to the next.
const VIRAMA: u32 = 0x4D;

/// The vowel signs that are drawn on the left.
const LEFT_VOWELS: [char; 13] = [
    '\u{093F}', '\u{09BF}', '\u{09C7}', '\u{09C8}', '\u{0A3F}', '\u{0ABF}', '\u{0B47}', '\u{0BC6}',
    '\u{0BC7}', '\u{0BC8}', '\u{0D46}', '\u{0D47}', '\u{0D48}',
];
/// The scripts that draw a leading "r" on the end: Devanagari, Bengali, Gujarati, Oriya, Kannada.
const LEADING_RS: [&str; 5] = ["र्", "র্", "ર્", "ର୍", "ರ್"];

/// Returns whether a glyph's text is a sign that is drawn away from where it is typed.
pub(super) fn is_moved_sign(text: &str) -> bool {
    !text.is_ascii()
        && (text.starts_with(LEFT_VOWELS) || LEADING_RS.iter().any(|r| text.ends_with(r)))
}

/// Keeps a vowel sign at the start of a word from being read with the word before it.
pub(super) fn with_words_apart(drawn: &str) -> String {
    let mut text = String::with_capacity(drawn.len());
    for character in drawn.chars() {
        if LEFT_VOWELS.contains(&character) && text.ends_with(' ') {
            text.push(char::REPLACEMENT_CHARACTER);
        }
        text.push(character);
    }
    text
}

pub(super) fn in_spoken_order(drawn: &str) -> String {
    let mut spoken: Vec<char> = Vec::new();
    let mut syllable_start = 0;
    let mut left_vowel = None;
    let mut is_joined = false;
    let mut rest = drawn.chars();
    loop {
        let is_leading_r = LEADING_RS.iter().any(|r| rest.as_str().starts_with(r));
        let Some(character) = rest.next() else { break };
        if is_leading_r {
            let r = [character].into_iter().chain(rest.next());
            spoken.splice(syllable_start..syllable_start, r);
            continue;
        }
        if LEFT_VOWELS.contains(&character) {
            spoken.extend(left_vowel.replace(character));
            continue;
        }
        let is_consonant = matches!(offset(character), Some(0x15..=0x39 | 0x58..=0x5F));
        let is_sign = matches!(offset(character), Some(0x00..=0x03 | NUKTA | 0x3E..=0x57));
        let continues_syllable = is_sign || (is_consonant && is_joined);
        if !continues_syllable {
            syllable_start = spoken.len();
        }
        spoken.push(character);
        // Tamil draws its virama as a dot, and joins nothing with it.
        is_joined = offset(character) == Some(VIRAMA) && character != '\u{0BCD}';
        let next = rest.clone().next().and_then(offset);
        if !is_joined && !matches!(next, Some(NUKTA | VIRAMA)) {
            spoken.extend(left_vowel.take());
        }
    }
    spoken.into_iter().chain(left_vowel).collect()
}

fn offset(character: char) -> Option<u32> {
    BLOCKS.contains(&character).then_some(u32::from(character) % BLOCK_SIZE)
}
