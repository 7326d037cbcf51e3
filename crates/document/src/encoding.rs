//! Turns a file's bytes into text.

use crate::problem::{Problem, line_at};

/// Reads a file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let resave = |problem: Problem| problem.with_hint("save the file as UTF-8");
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = body.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        text.filter(|_| odd.is_empty()).ok_or_else(|| resave(Problem::new("broken UTF-16 text")))
    };
    match bytes {
        [0xFF, 0xFE, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] | body => match str::from_utf8(body) {
            Ok(text) if text.contains('\0') => {
                Err(resave(Problem::new("the file holds NUL bytes, so it is not UTF-8 text")))
            }
            Ok(text) => Ok(text.to_owned()),
            Err(error) => {
                let line = line_at(body, error.valid_up_to());
                Err(resave(Problem::new("the text is not UTF-8").at_line(Some(line))))
            }
        },
    }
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
