//! Questions about CSV, JSON and XML.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Error as XmlError, ParsingOptions};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use stockade_oracle_sdk::Result;

use crate::{Bundled, Family, text, within_scope};

const SEPARATORS: &[u8] = b",;\t|";

pub(crate) const CSV: Family = Family {
    accepts: &["text/csv", "text/tab-separated-values"],
    oracles: &[Bundled {
        name: "csv.consistent-columns",
        question: "Do all rows of the table have the same number of columns?",
        one: "every row has as many fields as the first",
        zero: "some row has more or fewer",
        ask: has_consistent_columns,
    }],
};

pub(crate) const JSON: Family = Family {
    accepts: &["application/json"],
    oracles: &[
        Bundled {
            name: "json.parses",
            question: "Is the text one valid JSON value?",
            one: "it parses to its end",
            zero: "it has a syntax error, or is not UTF-8",
            ask: json_parses,
        },
        Bundled {
            name: "json.has-duplicate-keys",
            question: "Does an object in the JSON repeat a key?",
            one: "some object has a key twice",
            zero: "no object does",
            ask: |file| Ok(serde_json::from_str::<RepeatsKey>(&text::decode(file)?)?.0),
        },
    ],
};

pub(crate) const XML: Family = Family {
    accepts: &["application/xml", "text/xml"],
    oracles: &[Bundled {
        name: "xml.well-formed",
        question: "Is the text well-formed XML?",
        one: "it parses, namespaces included",
        zero: "it has a syntax error",
        ask: is_well_formed,
    }],
};

/// The separator is one that gives the first row the most fields.
fn has_consistent_columns(file: &[u8]) -> Result<bool> {
    // A quote that is never closed swallows this last row.
    let text = text::decode(file)? + "\n\0";
    let rows = |separator: u8| {
        let mut options = csv::ReaderBuilder::new();
        options.has_headers(false).flexible(true).delimiter(separator);
        let rows = options.from_reader(text.as_bytes()).into_byte_records().flatten();
        rows.map(|row| (row.as_slice() != b"\0").then_some(row.len()))
    };
    let first =
        SEPARATORS.iter().map(|separator| rows(*separator).next().flatten()).max().flatten();
    let first = first.ok_or("no row")?;
    let likely =
        SEPARATORS.iter().filter(|separator| rows(**separator).next() == Some(Some(first)));
    Ok(likely
        .map(|separator| rows(*separator).find(|width| *width != Some(first)))
        .any(|other| other == Some(None)))
}

fn json_parses(file: &[u8]) -> Result<bool> {
    let text = text::decode(file)?;
    Ok(str::from_utf8(file).is_ok() && serde_json::from_str::<IgnoredAny>(&text).is_ok())
}

struct RepeatsKey(bool);

impl<'de> Deserialize<'de> for RepeatsKey {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_any(Self(false))
    }
}

macro_rules! scalars {
    ($($visit:ident($($kind:ty)?)),+) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> std::result::Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for RepeatsKey {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> std::result::Result<Self, A::Error> {
        while let Some(Self(repeats)) = array.next_element()? {
            self.0 |= repeats;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(
        mut self,
        mut object: A,
    ) -> std::result::Result<Self, A::Error> {
        let mut keys = HashSet::<String>::new();
        while let Some((key, Self(repeats))) = object.next_entry()? {
            self.0 |= repeats | !keys.insert(key);
        }
        Ok(self)
    }
}

/// `None` if the bytes are not in the encoding that they claim.
pub(crate) fn xml_text(file: &[u8]) -> Result<Option<Cow<'_, str>>> {
    let start = String::from_utf8_lossy(&file[..file.len().min(200)]);
    let declaration = start.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label =
        declaration.and_then(|text| text.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let encoding = label.map_or(Some(UTF_8), |label| Encoding::for_label(label.as_bytes()));
    let (text, _, has_errors) = encoding.ok_or("an unknown encoding")?.decode(file);
    Ok((!has_errors).then_some(text))
}

fn is_well_formed(file: &[u8]) -> Result<bool> {
    text::decode(file)?;
    let Some(text) = xml_text(file)? else { return Ok(false) };
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let Err(error) = Document::parse_with_options(&text, options) else { return Ok(true) };
    let cannot_tell = match error {
        // It may be declared in a DTD elsewhere.
        XmlError::UnknownEntityReference(..) => text.contains("<!DOCTYPE"),
        XmlError::NodesLimitReached | XmlError::AttributesLimitReached => true,
        XmlError::NamespacesLimitReached | XmlError::EntityReferenceLoop(_) => true,
        // The parser ends such a declaration at a `>` inside a default value.
        _ => text.contains("<!ATTLIST"),
    };
    within_scope(!cannot_tell).map(|()| false)
}
