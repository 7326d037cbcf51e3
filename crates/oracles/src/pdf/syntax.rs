//! Reads single objects from a PDF's bytes, for what `lopdf` does not keep or could not load.

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Object, ObjectId, ObjectStream, Stream};
use memchr::memmem;

use super::spelling::respell;
use crate::answer::Result;

/// The limit on the size of an object that is read here, apart from a stream's data.
const MAX_OBJECT_BYTES: usize = 256 << 10;

pub(super) fn is_white_space(byte: u8) -> bool {
    byte == 0 || byte.is_ascii_whitespace()
}

/// Skips white space and comments.
pub(super) fn skip_space(bytes: &[u8]) -> &[u8] {
    let mut is_in_comment = false;
    for (position, &byte) in bytes.iter().enumerate() {
        match byte {
            b'%' => is_in_comment = true,
            b'\r' | b'\n' => is_in_comment = false,
            _ if is_in_comment || is_white_space(byte) => {}
            _ => return &bytes[position..],
        }
    }
    &[]
}

/// Returns the number that the bytes start with, and the bytes after it.
pub(super) fn number<T: std::str::FromStr>(bytes: &[u8]) -> Option<(T, &[u8])> {
    let bytes = skip_space(bytes);
    let length = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = bytes.split_at(length);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// Reads a header such as `12 0 obj`, and returns the bytes after it too.
pub(super) fn object_header(bytes: &[u8]) -> Option<(ObjectId, &[u8])> {
    let (object_number, rest) = number(bytes)?;
    let (generation, rest) = number(rest)?;
    Some(((object_number, generation), skip_space(rest).strip_prefix(b"obj")?))
}

/// Parses the object that the bytes start with. Of a stream, only the dictionary is read.
pub(super) fn direct_object(bytes: &[u8]) -> Option<Object> {
    let bytes = prefix(skip_space(bytes), MAX_OBJECT_BYTES);
    parse(bytes).or_else(|| parse(&respell(bytes)))
}

fn parse(bytes: &[u8]) -> Option<Object> {
    // `lopdf` offers its parser of objects only as the reader of an object stream.
    const INDEX: &[u8] = b"1 0 ";
    let mut keys = Dictionary::new();
    keys.set("N", 1);
    keys.set("First", INDEX.len() as i64);
    let content = [INDEX, bytes].concat();
    ObjectStream::new(&Stream::new(keys, content)).ok()?.objects.remove(&(1, 0))
}

pub(super) fn dictionary(bytes: &[u8]) -> Option<Dictionary> {
    match direct_object(bytes)? {
        Object::Dictionary(dictionary) => Some(dictionary),
        _ => None,
    }
}

/// Returns the bytes from a stream's data on, if the object that the bytes start with is a stream.
pub(super) fn stream_data(bytes: &[u8]) -> Option<&[u8]> {
    let object = &bytes[..memmem::find(bytes, b"endobj").unwrap_or(bytes.len())];
    let mut keywords = memmem::find_iter(object, b"stream");
    let keyword = keywords.find(|&at| object[..at].trim_ascii_end().ends_with(b">>"))?;
    let data = &bytes[keyword + b"stream".len()..];
    let data = data.strip_prefix(b"\r").unwrap_or(data);
    Some(data.strip_prefix(b"\n").unwrap_or(data))
}

/// Returns a stream's data, if the stream ends after the length that it declares.
pub(super) fn data_of_length(bytes: &[u8], length: i64) -> Option<&[u8]> {
    let (data, rest) = bytes.split_at_checked(length.try_into().ok()?)?;
    rest.trim_ascii_start().starts_with(b"endstream").then_some(data)
}

/// Returns a stream's data by searching for its end.
pub(super) fn data_up_to_keyword(bytes: &[u8]) -> Option<&[u8]> {
    let object = &bytes[..memmem::find(bytes, b"endobj")?];
    let data = &object[..memmem::rfind(object, b"endstream")?];
    Some(data.strip_suffix(b"\n").unwrap_or(data))
}

pub(super) fn prefix(bytes: &[u8], max_length: usize) -> &[u8] {
    &bytes[..bytes.len().min(max_length)]
}

/// Writes a dictionary and then a keyword, which is also how an operation is written.
pub(super) fn written_before(dictionary: Dictionary, keyword: &str) -> Result<Vec<u8>> {
    Ok(Content { operations: [Operation::new(keyword, vec![dictionary.into()])] }.encode()?)
}
