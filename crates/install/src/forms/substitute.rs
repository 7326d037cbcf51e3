//! Replaces placeholders in one pass, so that a value which looks like a placeholder stays text.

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
