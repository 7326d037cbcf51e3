//! Tells whether the TypeScript clients can compile an output schema.
//!
//! The first of them compiles each with Ajv as the tools are listed, and one failure fails the
//! list. In doubt a schema is refused here, which only costs its tool the client's validation.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::flaw::Flaw;
use super::pattern;
use super::references::{Names, Place, collect_names, referred_to};

pub(super) const TYPES: [&str; 7] =
    ["string", "number", "integer", "boolean", "null", "object", "array"];

#[derive(Clone, Copy)]
enum Takes {
    Schema,
    SchemaOrList,
    Schemas,
    SchemasByName,
    /// By name, a schema or a list of names.
    Dependencies,
    Number,
    Text,
    Flag,
    Array,
    /// Ajv refuses the keyword, or gives it a meaning of its own.
    Nothing,
}

#[rustfmt::skip]
const KEYWORDS: &[(Takes, &[&str])] = &[
    (Takes::Schema, &[
        "additionalItems", "additionalProperties", "contains", "else", "if", "not",
        "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
    ]),
    (Takes::SchemaOrList, &["items"]),
    (Takes::Schemas, &["allOf", "anyOf", "oneOf", "prefixItems"]),
    (Takes::SchemasByName, &["dependentSchemas", "patternProperties", "properties"]),
    (Takes::Dependencies, &["dependencies", "dependentRequired"]),
    (Takes::Number, &[
        "exclusiveMaximum", "exclusiveMinimum", "maxContains", "maxItems", "maxLength",
        "maxProperties", "maximum", "minContains", "minItems", "minLength", "minProperties",
        "minimum", "multipleOf",
    ]),
    (Takes::Text, &["$id", "$ref", "format", "pattern"]),
    (Takes::Flag, &["nullable", "uniqueItems"]),
    (Takes::Array, &["enum", "required"]),
    (Takes::Nothing, &[
        "$async", "formatExclusiveMaximum", "formatExclusiveMinimum", "formatMaximum",
        "formatMinimum", "id",
    ]),
];

pub(super) fn check(root: &Value) -> Result<(), Flaw> {
    let start = Place { schema: root, base: root };
    let mut names = Names::new();
    collect_names(start, &mut names)?;

    // As in Ajv, a definition that nothing refers to is not looked at.
    let mut unchecked = vec![start];
    let mut checked = HashSet::new();
    while let Some(place) = unchecked.pop() {
        let keywords = match place.schema {
            Value::Object(keywords) => keywords,
            Value::Bool(_) => continue,
            _ => return Err(Flaw::NotASchema),
        };
        if checked.insert(std::ptr::from_ref(place.schema)) {
            check_values(keywords)?;
            unchecked.extend(subschemas(keywords)?.into_iter().map(|schema| place.enter(schema)));
            unchecked.extend(referred_to(place, &names)?);
        }
    }
    Ok(())
}

/// Checks the type of each keyword's value, and returns the schemas in those values.
fn subschemas(keywords: &Map<String, Value>) -> Result<Vec<&Value>, Flaw> {
    let mut found = Vec::new();
    for (key, value) in keywords {
        let Some((takes, keyword)) = look_up(key) else { continue };
        match (takes, value) {
            (Takes::Schema | Takes::SchemaOrList, Value::Object(_) | Value::Bool(_)) => {
                found.push(value);
            }
            (Takes::Schemas | Takes::SchemaOrList, Value::Array(schemas)) => found.extend(schemas),
            (Takes::SchemasByName, Value::Object(schemas)) => found.extend(schemas.values()),
            (Takes::Dependencies, Value::Object(dependencies)) => {
                found.extend(dependencies.values().filter(|value| !value.is_array()));
            }
            (Takes::Number, Value::Number(_))
            | (Takes::Text, Value::String(_))
            | (Takes::Flag, Value::Bool(_))
            | (Takes::Array, Value::Array(_)) => {}
            _ => return Err(Flaw::Keyword(keyword)),
        }
    }
    Ok(found)
}

fn look_up(key: &str) -> Option<(Takes, &'static str)> {
    KEYWORDS.iter().find_map(|(takes, keywords)| {
        keywords.iter().find(|keyword| **keyword == key).map(|keyword| (*takes, *keyword))
    })
}

/// The checks that go beyond a value's type.
fn check_values(keywords: &Map<String, Value>) -> Result<(), Flaw> {
    let types = match keywords.get("type") {
        None => &[][..],
        Some(Value::Array(types)) => types,
        Some(one) => std::slice::from_ref(one),
    };
    if !types.iter().all(|name| TYPES.iter().any(|known| name == known)) {
        return Err(Flaw::Keyword("type"));
    }
    if let Some(nullable) = keywords.get("nullable")
        && (types.is_empty() || *nullable == false && types.iter().any(|name| name == "null"))
    {
        return Err(Flaw::Keyword("nullable"));
    }
    if keywords.get("enum").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        return Err(Flaw::Keyword("enum"));
    }

    let by_pattern = keywords.get("patternProperties").and_then(Value::as_object);
    let keys = by_pattern.into_iter().flat_map(Map::keys).map(String::as_str);
    let mut patterns = keys.chain(keywords.get("pattern").and_then(Value::as_str));
    if patterns.all(pattern::is_valid) { Ok(()) } else { Err(Flaw::Pattern) }
}
