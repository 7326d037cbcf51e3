//! Replaces placeholders in one pass, so that a value which looks like a placeholder stays text.

use crate::FormError;

const MAX_FILLED_BYTES: usize = 256 * 1024;

/// Fails if so many pieces, each of up to `longest` bytes, could pass the limit. A small file can
/// otherwise ask for gigabytes, by repeating a placeholder that has a long default.
pub(super) fn check_size(pieces: usize, longest: usize) -> Result<(), FormError> {
    if pieces.saturating_mul(longest) > MAX_FILLED_BYTES {
        return Err(FormError::TooLargeFilled);
    }
    Ok(())
}

/// Replaces each `OPENING` `NAME}` for which `value_of` has a value. Any other stays as it is.
pub(super) fn substitute(
    mut text: &str,
    opening: &str,
    value_of: impl Fn(&str) -> Option<String>,
) -> String {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once(opening) {
        filled.push_str(before);
        // A name has no brace, so the search ends at the next one.
        let end = after.find(['{', '}']).filter(|end| after[*end..].starts_with('}'));
        match end.and_then(|end| Some((value_of(&after[..end])?, &after[end + 1..]))) {
            Some((value, rest)) => {
                filled.push_str(&value);
                text = rest;
            }
            None => {
                filled.push_str(opening);
                text = after;
            }
        }
    }
    filled + text
}
