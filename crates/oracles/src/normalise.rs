//! Gives one spelling to texts that a reader takes for the same, so that a search finds them.

use unicode_normalization::UnicodeNormalization;

/// The accents that take up space. Unicode's compatibility form for them is a space and a combining
/// accent, which would end up on a letter once white space is removed.
const SPACING_ACCENTS: [char; 10] = ['´', '¨', '¯', '¸', '˘', '˙', '˚', '˛', '˜', '˝'];

/// Radicals that share their glyph with the ideograph below them, so that a font may name either.
/// Unicode has compatibility forms for the Kangxi radicals only.
const RADICALS: &str = "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻲";
const IDEOGRAPHS: &str = "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙亀";

/// Returns the text in Unicode's composed compatibility form (NFKC), which also spells out
/// ligatures. Quotes become straight, dashes become hyphens, and invisible characters are dropped.
/// Each run of white space becomes one space, also at the ends. Case and accents are kept.
pub(crate) fn normalise(text: &str) -> String {
    let mut normalised = String::with_capacity(text.len());
    if text.is_ascii() {
        push_folded(&mut normalised, text.chars());
        return normalised;
    }
    for piece in text.split_inclusive(SPACING_ACCENTS) {
        let (plain, accent) = piece.split_at(piece.trim_end_matches(SPACING_ACCENTS).len());
        let visible = plain.chars().filter(|character| !is_invisible(*character));
        push_folded(&mut normalised, visible.nfkc());
        normalised.push_str(accent);
    }
    normalised
}

/// Returns the text without the vowel points of Arabic and Hebrew, if it has any. People usually
/// leave them out, so a needle without them should find a word that has them.
pub(crate) fn without_vowel_points(text: &str) -> Option<String> {
    text.contains(is_vowel_point).then(|| text.replace(is_vowel_point, ""))
}

fn is_vowel_point(character: char) -> bool {
    matches!(
        character,
        // Hebrew, with its marks for chanting.
        '\u{0591}'..='\u{05BD}' | '\u{05BF}' | '\u{05C1}' | '\u{05C2}' | '\u{05C7}'
        // Arabic.
        | '\u{064B}'..='\u{0652}' | '\u{0670}'
    )
}

fn push_folded(text: &mut String, characters: impl Iterator<Item = char>) {
    for character in characters {
        let folded = fold(character);
        if folded != ' ' || !text.ends_with(' ') {
            text.push(folded);
        }
    }
}

fn fold(character: char) -> char {
    match character {
        '!'..='~' => character,
        '\u{2018}'..='\u{201B}' | '\u{2032}' | '\u{02BC}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2043}' | '\u{2212}' => '-',
        // The slashes of fractions and divisions.
        '\u{2044}' | '\u{2215}' => '/',
        // Fonts give the increment sign and the Greek letter one name.
        '\u{2206}' => 'Δ',
        '\u{2E80}'..='\u{2EFF}' => {
            let pair = RADICALS.chars().zip(IDEOGRAPHS.chars()).find(|pair| pair.0 == character);
            pair.map_or(character, |(_, ideograph)| ideograph)
        }
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

/// Returns whether a character only guides the breaking, joining or direction of the others.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        // The soft hyphen, and the stroke that stretches an Arabic word.
        '\u{00AD}' | '\u{0640}'
        // Zero-width spaces and joiners.
        | '\u{034F}' | '\u{200B}'..='\u{200D}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}'
        // Direction marks.
        | '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
        // Variation selectors.
        | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}'
    )
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn what_reads_the_same_is_spelled_the_same() {
        for (text, expected) in [
            ("cafe\u{301}", "café"),
            ("o\u{FB03}ce ＡＢ \u{FEFB}", "office AB لا"),
            ("“it’s” 1–2 \u{2011}3", "\"it's\" 1-2 -3"),
            ("co\u{AD}op\u{200B}e\u{200F}rate", "cooperate"),
            (" a\u{A0}\t\n b ", " a b "),
            ("⻓⼤⻲", "长大亀"),
        ] {
            assert_eq!(normalise(text), expected);
        }
    }

    #[test]
    fn case_and_accents_are_kept() {
        assert_eq!(normalise("É é e´s"), "É é e´s");
    }
}
