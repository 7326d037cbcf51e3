//! What the text of one field looks like.

use crate::decode::BYTE_ORDER_MARK;
use crate::text::is_bidi_control;

/// What programs write for a missing value.
const MISSING_VALUES: [&str; 8] = ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "inf"];

/// Excel writes a number in full up to eleven digits.
const MIN_SHORTENED_POWER: u32 = 11;

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Years are the only numbers that often name a column.
pub(super) fn is_year(text: &str) -> bool {
    text.len() == 4 && is_digits(text) && (text.starts_with("19") || text.starts_with("20"))
}

/// Returns whether the text looks like a number, an amount, a date or a time.
pub(super) fn is_value(text: &str) -> bool {
    let first = text.chars().find(|character| character.is_alphanumeric());
    let digit_count = text.bytes().filter(u8::is_ascii_digit).count();
    let letter_count = text.chars().filter(|character| character.is_alphabetic()).count();
    first.is_some_and(|first| first.is_ascii_digit()) && letter_count < digit_count
}

/// Returns whether the text is like `4.00638E+12`, which a spreadsheet makes of a long number.
pub(super) fn is_shortened_number(text: &str) -> bool {
    let Some((number, power)) = text.split_once("E+") else { return false };
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    let has_digits = whole.len() == 1 && [whole, fraction, power].into_iter().all(is_digits);
    has_digits && power.parse().is_ok_and(|power: u32| power >= MIN_SHORTENED_POWER)
}

/// Returns whether the text is in words, and not a value or a sign that one is missing.
pub(super) fn is_label(text: &str) -> bool {
    text.chars().any(char::is_alphabetic)
        && !is_value(text)
        && !MISSING_VALUES.iter().any(|missing| text.eq_ignore_ascii_case(missing))
}

/// Returns whether the character is white space, or takes no room on the screen.
pub(super) fn is_invisible(character: char) -> bool {
    const SOFT_HYPHEN: char = '\u{AD}';
    const ARABIC_LETTER_MARK: char = '\u{61C}';
    let has_no_width =
        matches!(character, '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2060}'..='\u{2064}');
    has_no_width
        || character.is_whitespace()
        || character.is_control()
        || is_bidi_control(character)
        || matches!(character, SOFT_HYPHEN | ARABIC_LETTER_MARK | BYTE_ORDER_MARK)
}
