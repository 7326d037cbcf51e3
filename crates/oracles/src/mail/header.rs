//! Reads the header of a message or of a MIME part (RFC 5322, 2045 and 2231).

use std::collections::BTreeMap;

use percent_encoding::percent_decode;

/// The fields of a header, unfolded, by their names in lower case.
pub(super) struct Header(BTreeMap<Vec<u8>, Vec<u8>>);

impl Header {
    /// Returns the header and the body that follows it.
    pub(super) fn split(part: &[u8]) -> (Self, &[u8]) {
        let mut fields: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
        let mut length = 0;
        for line in part.split_inclusive(|byte| *byte == b'\n') {
            length += line.len();
            if matches!(line, b"\n" | b"\r\n") {
                break;
            }
            // A line that starts no field continues the last one, even if it lacks its indent.
            if let Some((name, value)) = field(line) {
                fields.push((name.to_ascii_lowercase(), value.trim_ascii_end().to_vec()));
            } else if let Some((_, value)) = fields.last_mut() {
                value.extend(line.trim_ascii_end());
            }
        }
        // In reverse, so that the first of a repeated field is the one that is kept.
        (Self(fields.into_iter().rev().collect()), part.get(length..).unwrap_or_default())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name.as_bytes())
    }

    /// Reads a field of the form `token; name=value; …`. A missing field has an empty token.
    pub(super) fn structured(&self, name: &str) -> Structured {
        let value = self.0.get(name.as_bytes()).map(Vec::as_slice).unwrap_or_default();
        let mut items = items(value).into_iter();
        let token = items.next().unwrap_or_default().name;
        Structured { token, parameters: items.collect() }
    }
}

/// Splits a line that starts a field into the name and the value.
pub(super) fn field(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, value) = line.split_at(memchr::memchr(b':', line)?);
    let name = name.trim_ascii_end();
    let is_name = !name.is_empty() && name.iter().all(u8::is_ascii_graphic);
    is_name.then_some((name, value.get(1..)?))
}

pub(super) struct Structured {
    /// In lower case.
    pub(super) token: String,
    parameters: Vec<Item>,
}

impl Structured {
    /// Returns a parameter's value, which is empty if it is missing. RFC 2231 lets a value come in
    /// numbered sections (`name*0`), each of which may be percent-encoded (`name*0*`).
    pub(super) fn parameter(&self, wanted: &str) -> Vec<u8> {
        let mut sections = BTreeMap::new();
        for Item { name, value } in &self.parameters {
            let (base, section) = name.split_once('*').unwrap_or((name, ""));
            if base != wanted {
                continue;
            }
            let number: u32 = section.trim_end_matches('*').parse().unwrap_or(0);
            let value = if name.ends_with('*') {
                // The first section starts with `charset'language'`.
                let text = value.splitn(3, |byte| *byte == b'\'').last().unwrap_or_default();
                percent_decode(text).collect()
            } else {
                value.clone()
            };
            sections.entry(number).or_insert(value);
        }
        sections.into_values().flatten().collect()
    }
}

#[derive(Default)]
struct Item {
    /// In lower case.
    name: String,
    value: Vec<u8>,
}

/// Splits a field at its semicolons, and drops quotes, comments and unquoted white space.
fn items(field: &[u8]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut item = Item::default();
    let mut is_in_value = false;
    let mut bytes = field.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b';' => {
                items.push(std::mem::take(&mut item));
                is_in_value = false;
            }
            b'"' => read_quoted(&mut bytes, &mut item.value),
            b'(' => skip_comment(&mut bytes),
            _ if byte.is_ascii_whitespace() => {}
            _ if is_in_value => item.value.push(byte),
            b'=' => is_in_value = true,
            _ => item.name.push(char::from(byte.to_ascii_lowercase())),
        }
    }
    items.push(item);
    items
}

fn read_quoted(bytes: &mut impl Iterator<Item = u8>, value: &mut Vec<u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => value.extend(bytes.next()),
            _ => value.push(byte),
        }
    }
}

fn skip_comment(bytes: &mut impl Iterator<Item = u8>) {
    let mut depth: usize = 1;
    while depth > 0 {
        match bytes.next() {
            Some(b'(') => depth += 1,
            Some(b')') => depth -= 1,
            Some(b'\\') => {
                bytes.next();
            }
            Some(_) => {}
            None => return,
        }
    }
}
