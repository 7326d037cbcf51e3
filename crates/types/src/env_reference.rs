//! References to the user's variables, in an entry's arguments, variables, headers and address.
//!
//! They are filled in at each start, and only for the variables that the addon is granted. The
//! defaults work as in a shell: `{env:NAME:-text}` is `text` if the variable is unset or empty, and
//! `{env:NAME-text}` only if it is unset. Without a default, an unset variable is empty.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::template;

/// How a reference starts, in the stored form of [`template`].
const OPENING: &str = "{{env:";

/// What a reference stands for when its variable has no value. The text is in stored form.
#[derive(Clone, Copy)]
pub enum Fallback<'a> {
    Empty,
    IfUnset(&'a str),
    IfUnsetOrEmpty(&'a str),
}

/// The variables that references may use.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub granted: &'a [String],
    pub env: &'a BTreeMap<OsString, OsString>,
}

struct Reference<'a> {
    name: &'a str,
    fallback: Fallback<'a>,
}

/// Writes a reference in stored form. The braces in a fallback must be balanced.
pub fn stored(name: &str, fallback: Fallback<'_>) -> String {
    match fallback {
        Fallback::Empty => format!("{OPENING}{name}}}"),
        Fallback::IfUnset(text) => format!("{OPENING}{name}-{text}}}"),
        Fallback::IfUnsetOrEmpty(text) => format!("{OPENING}{name}:-{text}}}"),
    }
}

impl Values<'_> {
    /// Fills in a text in stored form, and returns stored form. A value is never searched for
    /// further references.
    pub fn fill(&self, stored: &str) -> String {
        let mut filled = String::new();
        let mut rest = stored;
        while let Some((before, after)) = rest.split_once(OPENING) {
            filled.push_str(before);
            if let Some((reference, after)) = parse(after)
                && self.granted.iter().any(|name| name == reference.name)
            {
                filled.push_str(&self.value_of(&reference));
                rest = after;
            } else {
                filled.push_str(OPENING);
                rest = after;
            }
        }
        filled + rest
    }

    /// Like [`Self::fill`], for a text that has no escapes, such as a header's value.
    pub fn fill_plain(&self, text: &str) -> String {
        template::display(&self.fill(&template::literal(text)))
    }

    /// Fills in an address's path and query. No variable may choose the host, which is what the
    /// user approved and what a login is sent to.
    pub fn fill_address(&self, address: &str) -> String {
        let (origin, path_and_query) = split_after_origin(address);
        format!("{origin}{}", self.fill_plain(path_and_query))
    }

    fn value_of(&self, reference: &Reference<'_>) -> String {
        let value = self.env.get(OsStr::new(reference.name));
        match (value, reference.fallback) {
            (Some(value), Fallback::IfUnsetOrEmpty(text)) if value.is_empty() => text.to_owned(),
            (Some(value), _) => template::literal(&value.to_string_lossy()),
            (None, Fallback::IfUnset(text) | Fallback::IfUnsetOrEmpty(text)) => text.to_owned(),
            (None, Fallback::Empty) => String::new(),
        }
    }
}

/// Splits an address where its path or its query starts. Both parts stay exactly as written.
pub fn split_after_origin(address: &str) -> (&str, &str) {
    let host_start = address.find("://").map_or(0, |index| index + "://".len());
    match address[host_start..].find(['/', '?']) {
        Some(index) => address.split_at(host_start + index),
        None => (address, ""),
    }
}

/// Reads what follows [`OPENING`], and also returns the text after the reference.
fn parse(text: &str) -> Option<(Reference<'_>, &str)> {
    let (body, after) = text.split_at(closing_brace(text)?);
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let (name, operation) = body.split_at(body.find(ends_name).unwrap_or(body.len()));
    let fallback = if operation.is_empty() {
        Fallback::Empty
    } else if let Some(text) = operation.strip_prefix(":-") {
        Fallback::IfUnsetOrEmpty(text)
    } else {
        Fallback::IfUnset(operation.strip_prefix('-')?)
    };
    Some((Reference { name, fallback }, &after[1..]))
}

/// Finds the first `}` that closes no brace of `stored` itself.
fn closing_brace(stored: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut characters = stored.char_indices().peekable();
    while let Some((index, character)) = characters.next() {
        match character {
            '{' => {
                // `{{` is one brace.
                characters.next_if(|(_, next)| *next == '{');
                depth += 1;
            }
            '}' if depth == 0 => return Some(index),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_values(test: impl Fn(Values<'_>)) {
        let env = [("SET", "{env:EMPTY}"), ("EMPTY", ""), ("OTHER", "x"), ("AT", "example.net/")];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        test(Values { granted: &["SET", "EMPTY", "UNSET", "AT"].map(str::to_owned), env: &env });
    }

    #[test]
    fn only_granted_variables_are_filled_in_and_defaults_work_as_in_a_shell() {
        with_values(|values| {
            for (text, expected) in [
                ("<{env:SET}>", "<{env:EMPTY}>"),
                ("<{env:UNSET}{env:EMPTY-a}>", "<>"),
                ("{env:UNSET-a}{env:EMPTY:-b}{env:UNSET:-c}", "abc"),
                ("{env:UNSET-${UNSET}}}", "${UNSET}}"),
                ("{env:OTHER} {env:SET?} {env:UNSET", "{env:OTHER} {env:SET?} {env:UNSET"),
            ] {
                assert_eq!(values.fill_plain(text), expected);
            }
            let with_workspace = stored("UNSET", Fallback::IfUnset(template::WORKSPACE));
            assert_eq!(values.fill(&with_workspace), template::WORKSPACE);
        });
    }

    #[test]
    fn no_variable_chooses_a_host() {
        with_values(|values| {
            let filled = values.fill_address("https://{env:AT}@example.org/{env:AT}");
            assert_eq!(filled, "https://{env:AT}@example.org/example.net/");
        });
    }
}
