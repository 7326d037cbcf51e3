//! Questions about RTF documents.

use crate::answer::{NoAnswer, Result};
use crate::decode;
use crate::family::Family;
use crate::fields::Fields;

pub(crate) const RTF: Family = Family {
    manifests: include_str!("../manifests/rtf.toml"),
    questions: &[("rtf.has-embedded-object", has_object)],
};

fn has_object(file: &[u8]) -> Result<bool> {
    let document = decode::without_utf8_mark(file).trim_ascii_start();
    if !document.starts_with(br"{\rtf") {
        return Err(NoAnswer::OtherFormat);
    }
    let mut rest = Fields(document);
    let mut open_groups: usize = 0;
    while let Ok(byte) = rest.byte() {
        match byte {
            b'{' => open_groups += 1,
            b'}' => open_groups = open_groups.saturating_sub(1),
            b'\\' => match read_control(&mut rest)? {
                (b"object", _) => return Ok(true),
                // This many bytes of binary data follow, in which nothing has a meaning.
                (b"bin", Some(length)) => {
                    rest.bytes(length)?;
                }
                _ => {}
            },
            _ => {}
        }
    }
    // A document that is cut short may have had an object.
    if open_groups == 0 { Ok(false) } else { Err(NoAnswer::Damaged) }
}

/// Reads what follows a backslash: a word with perhaps a number, or else one escaped character.
fn read_control<'a>(rest: &mut Fields<'a>) -> Result<(&'a [u8], Option<u64>)> {
    let word = rest.bytes_while(u8::is_ascii_alphabetic);
    if word.is_empty() {
        return Ok((rest.bytes(1_u8)?, None));
    }
    let digits = rest.bytes_while(u8::is_ascii_digit);
    rest.0 = rest.0.strip_prefix(b" ").unwrap_or(rest.0);
    Ok((word, str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok())))
}
