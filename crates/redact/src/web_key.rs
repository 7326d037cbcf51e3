//! The private members of a JSON Web Key, whose names are only a letter or two.

use std::ops::Range;

use crate::literal::quote_length;
use crate::rules::syntax::PRIVATE_WEB_KEY_MEMBERS;
use crate::span::Span;
use crate::values::looks_random;
use crate::words::{is_inside_word, run_end, run_start, text_before, window};

/// The member that every such key has.
pub(crate) const TYPE_MEMBER: &str = "kty";
const RULE: &str = "private_key";
const MAX_KEY_BYTES: usize = 4096;
const MIN_MEMBER_BYTES: usize = 20;

/// Finds the private members, given the place of the [`TYPE_MEMBER`].
pub(crate) fn private_members(text: &str, member: Range<usize>) -> Vec<Span> {
    let mut secrets = Vec::new();
    let after = &text[member.end..];
    let is_name = after[quote_length(after).unwrap_or(0)..].starts_with(':');
    if !is_name || is_inside_word(text, member.start) {
        return secrets;
    }
    let (before, after) = rest_of_key(&text[..member.start], after);
    let start = member.start - before.len();
    for (colon, _) in text[start..member.end + after.len()].match_indices(':') {
        let through_name = text[..start + colon].trim_end_matches(['"', '\'', '\\']);
        let name = &through_name[run_start(text, through_name.len(), b"_", TYPE_MEMBER.len())..];
        let rest = text[start + colon + 1..].trim_start_matches([' ', '"', '\'', '\\']);
        let value = &rest[..run_end(rest, 0, b"_-+/=")];
        if is_private(name, value) {
            let at = text.len() - rest.len();
            secrets.push(Span { range: at..at + value.len(), rule: RULE });
        }
    }
    secrets
}

/// Returns the rule for a member of structured JSON, given the JSON text before and after it.
pub(crate) fn rule_for(before: &str, name: &str, value: &str, after: &str) -> Option<&'static str> {
    if !is_private(name, value) {
        return None;
    }
    let has_type = |text: &str| {
        let mut places = text.match_indices(TYPE_MEMBER);
        places.any(|(at, _)| text[..at].ends_with('"'))
    };
    let before = text_before(before, before.len(), MAX_KEY_BYTES).rsplit('{').next()?;
    let after = window(after, 0, MAX_KEY_BYTES).split('}').next()?;
    (has_type(before) || has_type(after)).then_some(RULE)
}

fn is_private(name: &str, value: &str) -> bool {
    PRIVATE_WEB_KEY_MEMBERS.contains(&name)
        && value.len() >= MIN_MEMBER_BYTES
        && looks_random(value)
}

/// Narrows the texts around a key's type to that key. It ends at a brace or at another key's type.
fn rest_of_key<'a>(before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    let before = text_before(before, before.len(), MAX_KEY_BYTES);
    let before = before.rsplit_once(TYPE_MEMBER).map_or(before, |(_, own)| own);
    let after = window(after, 0, MAX_KEY_BYTES);
    let after = after.split_once(TYPE_MEMBER).map_or(after, |(own, _)| own);
    (before.rsplit('{').next().unwrap_or(before), after.split('}').next().unwrap_or(after))
}
