//! The values that the human typed.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use crate::descriptors::{INPUTS, rewound};

/// Every input that the manifest declares, by name.
pub fn inputs() -> io::Result<BTreeMap<String, String>> {
    parse(&io::read_to_string(rewound(&INPUTS)?)?).ok_or_else(|| ErrorKind::InvalidData.into())
}

/// One input that the manifest declares.
pub fn input(name: &str) -> io::Result<String> {
    inputs()?.remove(name).ok_or_else(|| ErrorKind::NotFound.into())
}

/// The protocol's JSON is compact and escapes only quotes and backslashes. Reading it here leaves
/// an oracle's reviewer no dependency to read.
fn parse(json: &str) -> Option<BTreeMap<String, String>> {
    let (mut rest, mut values) = (json.strip_prefix('{')?.strip_suffix('}')?, BTreeMap::new());
    while !rest.is_empty() {
        let (name, after) = string(if values.is_empty() { rest } else { rest.strip_prefix(',')? })?;
        let (value, after) = string(after.strip_prefix(':')?)?;
        values.insert(name, value);
        rest = after;
    }
    Some(values)
}

fn string(json: &str) -> Option<(String, &str)> {
    let (mut rest, mut text) = (json.strip_prefix('"')?.chars(), String::new());
    loop {
        text.push(match rest.next()? {
            '"' => return Some((text, rest.as_str())),
            '\\' => rest.next().filter(|escaped| matches!(escaped, '"' | '\\'))?,
            plain => plain,
        });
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
