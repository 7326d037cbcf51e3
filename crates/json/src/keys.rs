//! Keys that different parsers would read differently.

use std::collections::HashSet;

use crate::error::Error;
use crate::reader::Reader;

/// Whether some parser could take `key` for `known`. Go's reads `Name` as `name`, and `ſ` as `s`.
#[inline]
pub fn could_be_read_as(key: &str, known: &str) -> bool {
    key.eq_ignore_ascii_case(known)
        || !key.is_ascii() && key.to_uppercase().to_lowercase() == known.to_lowercase()
}

/// Refuses JSON in which any object has a key twice. Parsers differ on which of the values counts.
pub fn check_unique_keys(json: &str) -> Result<(), Error> {
    Reader::whole(json, check_next_value)
}

fn check_next_value(reader: &mut Reader<'_>) -> Result<(), Error> {
    match reader.next_token() {
        Some(b'{') => {
            let mut seen = HashSet::new();
            reader.members(|reader, key| {
                if !seen.insert(key.text) {
                    return Err(Error::RepeatedKey { offset: reader.offset() });
                }
                check_next_value(reader)
            })
        }
        Some(b'[') => reader.elements(check_next_value),
        _ => reader.skip(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_repeated_in_any_spelling_and_at_any_depth() {
        for repeated in [r#"{"a":1,"\u0061":2}"#, r#"[{"x":{"\ud800":1,"\ud801":2}}]"#] {
            assert!(matches!(check_unique_keys(repeated), Err(Error::RepeatedKey { .. })));
        }
        assert_eq!(check_unique_keys(r#"{"a":{"a":"\"a\":"},"b":[{"a":1},{"a":2}]}"#), Ok(()));
        assert_eq!(check_unique_keys("{"), Err(Error::Invalid));
    }
}
