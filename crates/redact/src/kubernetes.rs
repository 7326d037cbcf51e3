//! The values of a Kubernetes `Secret`, whose names need not say that they are secret.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;

use crate::names::SecretKind;
use crate::span::Span;
use crate::verdict::{KEY_RULE, rule_for_kind};
use crate::words::{MAX_SECRET_BYTES, offset_in};

/// Finds the secrets in a decoded value.
type FindInText = fn(&str) -> Vec<Span>;

/// Finds the values that are secret, in base64 or not, given the place of `kind: Secret`.
pub(crate) fn in_secret(text: &str, kind: Range<usize>, find: FindInText) -> Vec<Span> {
    if !text[kind.end..].starts_with(['\n', '\r', '\\']) && kind.end < text.len() {
        return Vec::new();
    }
    let earliest = text.ceil_char_boundary(kind.start.saturating_sub(MAX_SECRET_BYTES));
    let latest = text.floor_char_boundary(kind.end + MAX_SECRET_BYTES);
    // The object reaches at most to the `kind` of another.
    let (bytes, other) = (text.as_bytes(), &text.as_bytes()[kind.start..][.."kind:".len()]);
    let earliest = earliest + memmem::rfind(&bytes[earliest..kind.start], other).unwrap_or(0);
    let latest = memmem::find(&bytes[kind.end..latest], other).map_or(latest, |at| kind.end + at);
    let is_inside = |line: &&str| !line.trim_end().ends_with("---");
    // `kubectl` prints the data before the kind, and people write it after.
    let before = text[earliest..kind.start]
        .rsplit('\n')
        .flat_map(|line| line.rsplit("\\n"))
        .take_while(is_inside);
    let after =
        text[kind.end..latest].split('\n').flat_map(|line| line.split("\\n")).take_while(is_inside);

    let mut secrets = Vec::new();
    for line in before.chain(after) {
        let Some((_, value)) = line.rsplit_once(": ") else { continue };
        let value = value.trim().trim_matches(['"', '\'']);
        if hides_secret(value, find) {
            let start = offset_in(text, value);
            secrets.push(Span { range: start..start + value.len(), rule: KEY_RULE });
        }
    }
    secrets
}

fn hides_secret(value: &str, find: FindInText) -> bool {
    // The names and the metadata beside the values have no capital, or no small letter.
    let is_mixed = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let Ok(bytes) = BASE64_STANDARD.decode(value) else { return is_mixed && is_password(value) };
    let Ok(decoded) = str::from_utf8(&bytes) else { return is_mixed && is_password(value) };
    is_password(decoded.trim()) || !find(decoded).is_empty()
}

fn is_password(value: &str) -> bool {
    rule_for_kind(SecretKind::MaybePassword, "", value).is_some()
}
