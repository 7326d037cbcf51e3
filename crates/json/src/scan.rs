//! Finds the next byte of a string that needs a closer look.
//!
//! Most of a large message is one string, so this search sets the gateway's speed. It is written
//! without branches so that the compiler can use vector instructions.

/// Whether `last`, the last of three bytes in a string, may be invalid or may end the string.
/// Plain text and the common escapes `\n`, `\t`, `\\` and `\"` are not notable.
#[inline(always)]
fn is_notable(first: u8, second: u8, last: u8) -> bool {
    let is_escaped_quote = (last == b'"') & (first != b'\\');
    let is_usual = (last == b'n') | (last == b't') | (last == b'\\') | is_escaped_quote;
    (last < b' ') | (second == b'\\') & !is_usual | (second != b'\\') & (last == b'"')
}

/// The position of the first notable byte from `at` on.
#[inline]
pub(crate) fn next_notable(bytes: &[u8], mut at: usize) -> Option<usize> {
    const BLOCK: usize = 16;
    let window = |at: usize| bytes.get(at.checked_sub(2)?..)?.first_chunk::<{ BLOCK + 2 }>();
    while let Some(w) = window(at) {
        let flags: [u8; BLOCK] =
            std::array::from_fn(|i| u8::from(is_notable(w[i], w[i + 1], w[i + 2])));
        match u128::from_le_bytes(flags) {
            0 => at = past_blocks(bytes, at + BLOCK),
            flags => return Some(at + flags.trailing_zeros() as usize / 8),
        }
    }
    (at..bytes.len()).find(|&at| is_notable(bytes[at.saturating_sub(2)], bytes[at - 1], bytes[at]))
}

/// Skips whole blocks that hold nothing notable. A block without escapes takes a quicker test.
fn past_blocks(bytes: &[u8], mut at: usize) -> usize {
    const BLOCK: usize = 64;
    while let Some(w) = bytes[at - 2..].first_chunk::<{ BLOCK + 2 }>() {
        let is_special = |c: u8| (c < b' ') | (c == b'"') | (c == b'\\');
        let is_plain = w[1] != b'\\' && !w[2..].iter().fold(false, |any, c| any | is_special(*c));
        if !is_plain && (0..BLOCK).fold(false, |any, i| any | is_notable(w[i], w[i + 1], w[i + 2]))
        {
            break;
        }
        at += BLOCK;
    }
    at
}
