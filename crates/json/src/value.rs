//! Builds a `serde_json::Value` from what this crate's reader sees.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::error::Error;
use crate::reader::Reader;
use crate::string::{string, without_lone_surrogates};

/// Fails for JSON that a `Value` cannot hold exactly. Of a repeated key, the last value is kept.
pub fn to_value(json: &str) -> Result<Value, Error> {
    let value = Reader::whole(json, next_value)?;
    if matches!(without_lone_surrogates(json), Cow::Owned(_)) {
        return Err(Error::LoneSurrogate);
    }
    Ok(value)
}

fn next_value(reader: &mut Reader<'_>) -> Result<Value, Error> {
    match reader.next_token() {
        Some(b'{') => {
            let mut members = Map::new();
            reader.members(|reader, key| {
                members.insert(key.text.into_owned(), next_value(reader)?);
                Ok(())
            })?;
            Ok(members.into())
        }
        Some(b'[') => {
            let mut elements = Vec::new();
            reader.elements(|reader| {
                elements.push(next_value(reader)?);
                Ok(())
            })?;
            Ok(elements.into())
        }
        _ => scalar(reader.value()?),
    }
}

fn scalar(raw: &str) -> Result<Value, Error> {
    if let Some(text) = string(raw) {
        return Ok(text.into());
    }
    match raw {
        "null" => Ok(Value::Null),
        "true" => Ok(true.into()),
        "false" => Ok(false.into()),
        number => number.parse().map(Value::Number).map_err(|_| Error::NumberOutOfRange),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn values_are_those_that_serde_builds(
            text in r#"(é|x{0,20}|\\[nt"\\/rb]|\\u00e9|\\ufffd|\\ud800|\\ud83d\\ude00|\\udc00){0,5}"#,
            number in r"-?[0-9]{1,22}(\.5)?(e[0-9]{1,3})?",
        ) {
            let json = format!(r#"{{"a":[null,true,{number}],"{text}":"{text}","a":{{}},"n":{number}}}"#);
            prop_assert_eq!(to_value(&json).ok(), serde_json::from_str::<Value>(&json).ok());
        }
    }
}
