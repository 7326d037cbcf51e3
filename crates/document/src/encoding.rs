//! Turns a file's bytes into text.

use crate::problem::{Problem, line_at};

/// Reads a file as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let decoded = match bytes {
        [0xFF, 0xFE, body @ ..] => decode_utf16(body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => decode_utf16(body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] => decode_utf8(body),
        _ => decode_utf8(bytes),
    };
    decoded.map_err(|problem| problem.with_hint("save the file as UTF-8"))
}

fn decode_utf16(bytes: &[u8], to_code_unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, left_over) = bytes.as_chunks();
    let code_units: Vec<u16> = pairs.iter().copied().map(to_code_unit).collect();
    match String::from_utf16(&code_units) {
        Ok(text) if left_over.is_empty() => Ok(text),
        _ => Err(Problem::new("broken UTF-16 text")),
    }
}

fn decode_utf8(bytes: &[u8]) -> Result<String, Problem> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = line_at(bytes, error.valid_up_to());
        Problem::new("the text is not UTF-8").at_line(Some(line))
    })?;
    if text.contains('\0') {
        return Err(Problem::new("the file holds NUL bytes, so it is not UTF-8 text"));
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_that_editors_use_read_alike() {
        let utf16: Vec<u8> = "\u{FEFF}é = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é = 1".as_bytes(), "\u{FEFF}é = 1".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).unwrap(), "é = 1");
        }
        assert_eq!(decode(b"a\ncaf\xE9").unwrap_err().line, Some(2));
    }
}
