//! Decodes JSON strings. Half of a surrogate pair becomes U+FFFD, so every valid string decodes.

use std::borrow::Cow;
use std::ops::Range;

/// The text of a raw JSON string, or `None` for a value of another type.
#[inline]
pub fn string(raw: &str) -> Option<Cow<'_, str>> {
    let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.bytes().any(|byte| byte == b'\\') {
        return Some(inner.into());
    }
    let (_, text) = decode(&raw[1..])?;
    Some(text)
}

/// Every string in valid JSON, keys included: where it lies between its quotes, and its text.
pub fn all_strings(json: &str) -> impl Iterator<Item = (Range<usize>, Cow<'_, str>)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let rest = json.as_bytes().get(from..)?;
        let start = from + rest.iter().position(|byte| *byte == b'"')? + 1;
        let (length, text) = decode(&json[start..])?;
        from = start + length + 1;
        Some((start..start + length, text))
    })
}

/// Valid JSON with U+FFFD for each half of a surrogate pair, which is how this crate reads it.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut repaired = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(distance) = memchr::memchr(b'\\', &json.as_bytes()[at..]) {
        at += distance;
        let escape = Escape::at_start_of(&json[at..]);
        if escape.is_lone_surrogate {
            // Both escapes have the same length, so the offsets hold for the copy too.
            repaired.to_mut().replace_range(at..at + escape.length, "\\ufffd");
        }
        at += escape.length;
    }
    repaired
}

/// Decodes the string that starts `rest`, whose opening quote has been cut off. Returns the
/// string's raw length and its text.
fn decode(rest: &str) -> Option<(usize, Cow<'_, str>)> {
    let bytes = rest.as_bytes();
    let mut at = memchr::memchr2(b'"', b'\\', bytes)?;
    if bytes[at] == b'"' {
        return Some((at, rest[..at].into()));
    }
    let mut text = bytes[..at].to_vec();
    while *bytes.get(at)? != b'"' {
        match short_escape(&bytes[at..]) {
            Some(byte) => {
                text.push(byte);
                at += 2;
            }
            None => {
                let escape = Escape::at_start_of(&rest[at..]);
                text.extend_from_slice(escape.character.encode_utf8(&mut [0; 4]).as_bytes());
                at += escape.length;
            }
        }
        at += copy_plain(&bytes[at..], &mut text)?;
    }
    let text = String::from_utf8(text)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Some((at, text.into()))
}

/// Copies bytes up to the next quote or backslash, and returns how many that was.
fn copy_plain(bytes: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    // In source code the next escape is usually so near that one 16-byte block beats `memchr`.
    if let Some(block) = bytes.first_chunk::<16>() {
        let stops = u128::from_le_bytes(block.map(|c| u8::from((c == b'"') | (c == b'\\'))));
        if stops != 0 {
            let length = stops.trailing_zeros() as usize / 8;
            text.extend_from_slice(block);
            text.truncate(text.len() - block.len() + length);
            return Some(length);
        }
    }
    let length = memchr::memchr2(b'"', b'\\', bytes)?;
    text.extend_from_slice(&bytes[..length]);
    Some(length)
}

/// The byte that each two-character escape stands for, indexed by its letter. Others have 0.
const SHORT_ESCAPES: [u8; 256] = {
    let letters = b"ntrbf\"\\/";
    let meanings = b"\n\t\r\x08\x0c\"\\/";
    let mut table = [0; 256];
    let mut index = 0;
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

/// The byte that the escape at the start of `raw` stands for, if it has two characters.
#[inline]
fn short_escape(raw: &[u8]) -> Option<u8> {
    match SHORT_ESCAPES[usize::from(*raw.get(1)?)] {
        0 => None,
        byte => Some(byte),
    }
}

struct Escape {
    character: char,
    /// The number of bytes that the escape takes in the raw text.
    length: usize,
    is_lone_surrogate: bool,
}

impl Escape {
    fn at_start_of(raw: &str) -> Self {
        let whole = |character, length| Self { character, length, is_lone_surrogate: false };
        if let Some(byte) = short_escape(raw.as_bytes()) {
            return whole(char::from(byte), 2);
        }
        let units = [0, 6].into_iter().map_while(|at| {
            let digits = raw.get(at..at + 6)?.strip_prefix("\\u")?;
            u16::from_str_radix(digits, 16).ok()
        });
        match char::decode_utf16(units).next() {
            Some(Ok(character)) => whole(character, 6 * character.len_utf16()),
            Some(Err(_)) => {
                Self { character: char::REPLACEMENT_CHARACTER, length: 6, is_lone_surrogate: true }
            }
            None => whole('\\', 1),
        }
    }
}

/// Turns offsets in a decoded string into offsets in the string's raw form.
pub struct RawOffsets<'a> {
    raw: &'a str,
    raw_at: usize,
    decoded_at: usize,
}

impl<'a> RawOffsets<'a> {
    /// `raw` is the string without its quotes.
    pub fn new(raw: &'a str) -> Self {
        Self { raw, raw_at: 0, decoded_at: 0 }
    }

    /// `decoded` must not be below the offset of the previous call.
    pub fn of(&mut self, decoded: usize) -> usize {
        while self.decoded_at < decoded {
            let wanted = decoded - self.decoded_at;
            let ahead = &self.raw.as_bytes()[self.raw_at..][..wanted];
            let plain = memchr::memchr(b'\\', ahead).unwrap_or(wanted);
            if plain > 0 {
                self.raw_at += plain;
                self.decoded_at += plain;
            } else {
                let escape = Escape::at_start_of(&self.raw[self.raw_at..]);
                self.raw_at += escape.length;
                self.decoded_at += escape.character.len_utf8();
            }
        }
        self.raw_at
    }
}
