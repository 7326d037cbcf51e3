//! Respells valid PDF syntax that `lopdf` cannot parse: a comment between two operands, a name with
//! a bare `#` (PDF 1.1), and an integer too large for 64 bits.

use memchr::memmem;

use super::syntax::is_white_space;

/// Any integer with this many digits fits in 64 bits.
const MAX_INTEGER_DIGITS: usize = 18;
/// Operators follow an inline image, so this many bytes of text tell its end from its data.
const TEXT_AFTER_IMAGE_BYTES: usize = 10;

/// Returns objects or operations with the same meaning, in a spelling that `lopdf` accepts.
pub(super) fn respell(mut bytes: &[u8]) -> Vec<u8> {
    let mut respelled = Vec::with_capacity(bytes.len());
    while let Some(token) = first_token(bytes).and_then(|length| bytes.split_off(..length)) {
        match token {
            [b'%', ..] => {}
            [b'/', ..] => push_name(&mut respelled, token),
            _ => respelled.extend(token),
        }
        if token.len() > MAX_INTEGER_DIGITS && token.iter().all(u8::is_ascii_digit) {
            respelled.push(b'.');
        }
    }
    respelled
}

fn push_name(respelled: &mut Vec<u8>, mut name: &[u8]) {
    while let Some(&byte) = name.split_off_first() {
        respelled.push(byte);
        let is_escape = name.get(..2).is_some_and(|next| next.iter().all(u8::is_ascii_hexdigit));
        if byte == b'#' && !is_escape {
            respelled.extend(b"23");
        }
    }
}

/// Returns the length of the first token, which is never 0. The data of an inline image is one.
fn first_token(bytes: &[u8]) -> Option<usize> {
    let until = |is_end: fn(u8) -> bool| bytes.iter().skip(1).position(|&byte| is_end(byte));
    let length = match bytes {
        [] => return None,
        [b'<', b'<', ..] => Some(2),
        [b'<', ..] => until(|byte| byte == b'>').map(|length| length + 2),
        [b'%', ..] => until(|byte| matches!(byte, b'\r' | b'\n')).map(|length| length + 1),
        [b'(', ..] => string_length(bytes),
        [b'I', b'D', space, ..] if is_white_space(*space) => image_length(bytes),
        [first, ..] if *first != b'/' && ends_word(*first) => Some(1),
        _ => until(ends_word).map(|length| length + 1),
    };
    Some(length.unwrap_or(bytes.len()))
}

fn ends_word(byte: u8) -> bool {
    is_white_space(byte) || b"()<>[]{}/%".contains(&byte)
}

fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    let mut bytes = bytes.iter().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'(' => depth += 1,
            b')' if depth <= 1 => return Some(position + 1),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn image_length(bytes: &[u8]) -> Option<usize> {
    let mut ends = memmem::find_iter(bytes, b"EI").map(|start| start + b"EI".len());
    ends.find(|&end| {
        let mut after = bytes.iter().skip(end).take(TEXT_AFTER_IMAGE_BYTES);
        bytes.get(end).is_some_and(u8::is_ascii_whitespace)
            && after.all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
    })
}
