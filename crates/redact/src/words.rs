//! Where a word starts and ends in the text around a trigger.

/// Bounds every look around a trigger, which keeps the work linear in the length of the text.
pub(crate) const MAX_SECRET_BYTES: usize = 16 * 1024;
/// Bounds the look back for the `[` of a terminal's colour code.
const MAX_COLOUR_CODE_BYTES: usize = 16;

/// The characters of base64, besides letters and digits.
pub(crate) const BASE64_SYMBOLS: &[u8] = b"+/=";

/// Finds the end of the run of letters, digits and `symbols` that starts at `from`.
pub(crate) fn run_end(text: &str, from: usize, symbols: &[u8]) -> usize {
    let rest = text.as_bytes().iter().skip(from).take(MAX_SECRET_BYTES);
    from + rest.take_while(|c| c.is_ascii_alphanumeric() || symbols.contains(c)).count()
}

/// Whether the text at `at` continues a longer word, or a run of base64.
pub(crate) fn is_inside_word(text: &str, at: usize) -> bool {
    let before = &text.as_bytes()[..at];
    if ends_in_escape(before) || ends_in_colour_code(before) {
        return false;
    }
    match before {
        // A `+` or `-` joins two words, but one that follows no word starts a line of a diff.
        [.., previous, b'+' | b'-'] => previous.is_ascii_alphanumeric(),
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}

/// Whether the text ends in an escape such as `\n` or `%20`, whose last letter is part of no word.
fn ends_in_escape(text: &[u8]) -> bool {
    matches!(text, [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _])
}

/// Whether the text ends like `[1;32m`.
fn ends_in_colour_code(text: &[u8]) -> bool {
    let [before @ .., b'm'] = text else { return false };
    let mut backwards = before.iter().rev().take(MAX_COLOUR_CODE_BYTES);
    backwards.find(|c| !c.is_ascii_digit() && **c != b';') == Some(&b'[')
}
