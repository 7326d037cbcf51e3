//! Tells whether the TypeScript clients can compile an output schema.
//!
//! The first of them compiles each with Ajv as the tools are listed, and one failure fails the
//! list. In doubt a schema is refused here, which only costs its tool the client's validation.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::pattern;

pub(super) const TYPES: [&str; 7] =
    ["string", "number", "integer", "boolean", "null", "object", "array"];
/// The keywords whose values are data, in which a key means nothing.
pub(super) const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// How many references may lead straight to another.
const MAX_REFERENCE_CHAIN: usize = 32;

/// Why clients cannot use a schema. Each message follows the schema's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("is no JSON Schema")]
    NotASchema,
    #[error("does not describe an object")]
    NotForAnObject,
    #[error("is in a dialect that clients do not know")]
    Dialect,
    #[error("has an invalid `{0}`")]
    Keyword(&'static str),
    #[error("has a `$ref` that leads to no schema")]
    Reference,
    #[error("has a pattern that JavaScript refuses")]
    Pattern,
}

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

/// A schema, with the one that its references count from.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Value,
    base: &'a Value,
}

/// The schemas that have a name: an `$id`, or `#` and an anchor.
type Names<'a> = HashMap<String, Place<'a>>;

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

impl<'a> Place<'a> {
    fn enter(self, schema: &'a Value) -> Self {
        let is_base = schema["$id"].as_str().is_some_and(|id| !id.starts_with('#'));
        Self { schema, base: if is_base { schema } else { self.base } }
    }

    /// Where this schema's `$ref` leads.
    fn follow(self, reference: &str, names: &Names<'a>) -> Option<Self> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = if document.is_empty() { self.base } else { names.get(document)?.schema };
        if fragment.is_empty() || fragment.starts_with('/') {
            let pointer = percent_decode_str(fragment).decode_utf8().ok()?;
            let has_stray_percent_sign = pointer.contains('%');
            let schema = base.pointer(&pointer).filter(|_| !has_stray_percent_sign)?;
            return Some(Self { schema: base, base }.enter(schema));
        }
        let anchored = names.get(&format!("#{fragment}"))?;
        std::ptr::eq(anchored.base, base).then_some(*anchored)
    }
}

fn collect_names<'a>(place: Place<'a>, names: &mut Names<'a>) -> Result<(), Flaw> {
    let children: Vec<_> = match place.schema {
        Value::Array(elements) => elements.iter().collect(),
        Value::Object(members) => {
            let schemas = members.iter().filter(|(key, _)| !DATA_KEYWORDS.contains(&key.as_str()));
            schemas.map(|(_, value)| value).collect()
        }
        _ => return Ok(()),
    };
    for keyword in ["$id", "$anchor", "$dynamicAnchor"] {
        let Some(text) = place.schema[keyword].as_str() else { continue };
        let name = match keyword {
            "$id" if is_usable_id(text) => text.trim_end_matches('#').to_owned(),
            "$anchor" | "$dynamicAnchor" if is_anchor(text) => format!("#{text}"),
            _ => return Err(Flaw::Keyword(keyword)),
        };
        if names.insert(name, place).is_some() {
            return Err(Flaw::Keyword(keyword));
        }
    }
    children.into_iter().try_for_each(|child| collect_names(place.enter(child), names))
}

/// Ajv takes most texts for a URI, but not a broken URN, host or escape. It keeps its schemas in a
/// plain JavaScript object, in which some names are taken.
fn is_usable_id(id: &str) -> bool {
    const TAKEN: [&str; 5] = ["__proto__", "constructor", "hasOwnProperty", "toString", "valueOf"];
    let is_word = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    let has_usable_start = match id.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("urn") => {
            rest.split_once(':').is_some_and(|(space, name)| is_word(space) && !name.is_empty())
        }
        Some((_, rest)) if rest.starts_with("//") => {
            let authority = rest[2..].split(['/', '?', '#']).next().unwrap_or_default();
            let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
            authority.is_empty() || is_word(host) && port.parse::<u16>().is_ok()
        }
        _ => true,
    };
    has_usable_start && !id.contains('%') && !TAKEN.contains(&id)
}

fn is_anchor(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// The schema that this one refers to. References that only lead to each other are refused.
fn referred_to<'a>(place: Place<'a>, names: &Names<'a>) -> Result<Option<Place<'a>>, Flaw> {
    let mut first = None;
    let mut current = place;
    for _ in 0..MAX_REFERENCE_CHAIN {
        let Some(reference) = current.schema["$ref"].as_str() else { return Ok(first) };
        current = current.follow(reference, names).ok_or(Flaw::Reference)?;
        first.get_or_insert(current);
    }
    Err(Flaw::Reference)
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
