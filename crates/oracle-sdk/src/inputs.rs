//! The values that the human typed.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use crate::descriptors::{INPUTS, rewound};

/// Returns every input that the manifest declares, by name.
pub fn inputs() -> io::Result<BTreeMap<String, String>> {
    let json = io::read_to_string(rewound(&INPUTS)?)?;
    parse(&json).ok_or_else(|| ErrorKind::InvalidData.into())
}

/// Returns one input that the manifest declares.
pub fn input(name: &str) -> io::Result<String> {
    inputs()?.remove(name).ok_or_else(|| ErrorKind::NotFound.into())
}

/// Parses a JSON object of strings in the protocol's form, which has no white space and escapes
/// only quotes and backslashes. A JSON library would be one more dependency for an oracle's
/// reviewer to read.
fn parse(json: &str) -> Option<BTreeMap<String, String>> {
    let mut rest = json.strip_prefix('{')?.strip_suffix('}')?;
    let mut values = BTreeMap::new();
    while !rest.is_empty() {
        if !values.is_empty() {
            rest = rest.strip_prefix(',')?;
        }
        let (name, after_name) = parse_string(rest)?;
        let (value, after_value) = parse_string(after_name.strip_prefix(':')?)?;
        values.insert(name, value);
        rest = after_value;
    }
    Some(values)
}

/// Parses the string at the start of `json`, and returns the string with the text that follows.
fn parse_string(json: &str) -> Option<(String, &str)> {
    let mut characters = json.strip_prefix('"')?.chars();
    let mut text = String::new();
    loop {
        match characters.next()? {
            '"' => return Some((text, characters.as_str())),
            '\\' => match characters.next()? {
                escaped @ ('"' | '\\') => text.push(escaped),
                _ => return None,
            },
            plain => text.push(plain),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn only_the_canonical_form_is_read() {
        let values = parse(r#"{"a":"é\"}\\","b":"2"}"#).unwrap();
        assert_eq!([&values["a"], &values["b"]], [r#"é"}\"#, "2"]);
        for other in [r#"{"a":"\n"}"#, r#"{"a":"1""b":"2"}"#, r#"{"a":1}"#, r#"{"a":"1}"#, ""] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
