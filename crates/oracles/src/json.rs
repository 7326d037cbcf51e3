//! Questions about JSON.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::answer::Result;
use crate::decode;
use crate::family::Family;

pub(crate) const JSON: Family = Family {
    manifests: include_str!("../manifests/json.toml"),
    questions: &[("json.parses", parses), ("json.has-duplicate-keys", has_duplicate_keys)],
};

fn parses(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    // This question defines 0 to include text in any encoding but UTF-8.
    let Ok(text) = str::from_utf8(file) else { return Ok(false) };
    let without_byte_order_mark = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    Ok(serde_json::from_str::<IgnoredAny>(without_byte_order_mark).is_ok())
}

fn has_duplicate_keys(file: &[u8]) -> Result<bool> {
    let scan: Scan = serde_json::from_str(&decode::plain_text(file)?)?;
    Ok(scan.has_duplicate_keys)
}

/// The result of scanning a JSON value, with everything nested in the value. `serde_json::Value`
/// would not do, because that type keeps only the last of two equal keys.
struct Scan {
    has_duplicate_keys: bool,
}

impl Scan {
    const NO_DUPLICATES: Self = Self { has_duplicate_keys: false };
}

impl<'de> Deserialize<'de> for Scan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scanner)
    }
}

struct Scanner;

impl<'de> Visitor<'de> for Scanner {
    type Value = Scan;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(Scan::NO_DUPLICATES)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut has_duplicate_keys = false;
        while let Some(element) = array.next_element::<Scan>()? {
            has_duplicate_keys |= element.has_duplicate_keys;
        }
        Ok(Scan { has_duplicate_keys })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut keys = HashSet::new();
        let mut has_duplicate_keys = false;
        while let Some((key, value)) = object.next_entry::<String, Scan>()? {
            let is_new_key = keys.insert(key);
            has_duplicate_keys |= !is_new_key || value.has_duplicate_keys;
        }
        Ok(Scan { has_duplicate_keys })
    }
}
