//! Repairs the top level of a tool's schemas, which is all that clients check of an input schema.

use serde_json::json;
use stockade_json::{Object, elements, string, to_value};

use super::fields::{self, Fields, Fix, Shape};
use super::flaw::Flaw;
use super::output_schema::{self, TYPES};
use crate::revision::Era;

/// Where the APIs of models have a tool's schema, and so where servers put it by mistake.
const OTHER_INPUT_KEYS: [&str; 2] = ["input_schema", "parameters"];
const TOP_LEVEL: Fields = &[("$schema", Shape::Text), ("required", Shape::List(&Shape::Text))];

/// The dialects that every official client validates with.
const DIALECTS: [&str; 4] = ["draft/2020-12", "draft/2019-09", "draft-07", "draft-06"];
const DRAFT_07: &str = "http://json-schema.org/draft-07/schema#";

/// Returns whether the tool has changed.
pub(super) fn repair_input(tool: &mut Object<'_>) -> Result<bool, Flaw> {
    let given = tool.get("inputSchema").filter(|schema| *schema != "null");
    let misplaced = || {
        let mut candidates = OTHER_INPUT_KEYS.iter().filter_map(|key| tool.get(key));
        candidates.find(|schema| schema.starts_with('{'))
    };
    let text = given.or_else(misplaced).unwrap_or("{}");
    let mut schema = match Object::parse(text) {
        Ok(schema) => schema,
        Err(_) if text == "true" || is_empty_array(text) => Object::default(),
        Err(_) => return Err(Flaw::NotASchema),
    };
    let has_changed = require_object(&mut schema)? | repair_members(&mut schema)?;
    if given.is_some() && !has_changed {
        return Ok(false);
    }
    let repaired = schema.to_string();
    tool.set("inputSchema", repaired);
    Ok(true)
}

/// Returns whether the tool has changed. After an error, it has to do without the schema.
pub(super) fn repair_output(tool: &mut Object<'_>, era: Era) -> Result<bool, Flaw> {
    let Some(text) = tool.get("outputSchema") else { return Ok(false) };
    let mut schema = Object::parse(text).map_err(|_| Flaw::NotASchema)?;
    let mut has_changed = repair_members(&mut schema)? | repair_dialect(&mut schema)?;
    if era == Era::Legacy {
        has_changed |= require_object(&mut schema)?;
    }
    let repaired = schema.to_string();
    output_schema::check(&to_value(&repaired).map_err(|_| Flaw::NotASchema)?)?;
    if has_changed {
        tool.set("outputSchema", repaired);
    }
    Ok(has_changed)
}

/// Has the schema say `"type": "object"`, if it allows an object at all.
fn require_object(schema: &mut Object<'_>) -> Result<bool, Flaw> {
    let names_object = |raw: &str| string(raw).is_some_and(|t| t.eq_ignore_ascii_case("object"));
    match schema.get("type") {
        Some(raw) if string(raw).is_some_and(|name| name == "object") => return Ok(false),
        None | Some("null" | "\"\"") => {}
        Some(raw) if names_object(raw) => {}
        Some(raw) if elements(raw).is_ok_and(|types| types.into_iter().any(names_object)) => {}
        Some(_) => return Err(Flaw::NotForAnObject),
    }
    schema.set("type", json!("object"));
    Ok(true)
}

fn repair_members(schema: &mut Object<'_>) -> Result<bool, Flaw> {
    let has_changed = !fields::repair(schema, TOP_LEVEL).is_empty();
    let fix = match schema.get("properties") {
        None => Fix::Keep,
        Some(empty) if empty == "null" || is_empty_array(empty) => Fix::Replace("{}".to_owned()),
        Some(properties) => fix_properties(properties)?,
    };
    Ok(fix.apply(schema, "properties") || has_changed)
}

/// Makes an object of each property's schema.
fn fix_properties(json: &str) -> Result<Fix, Flaw> {
    let properties = Object::parse(json).map_err(|_| Flaw::Keyword("properties"))?;
    if properties.members().all(|(_, schema)| schema.starts_with('{')) {
        return Ok(Fix::Keep);
    }
    let mut repaired = Object::default();
    for (name, schema) in properties.members() {
        match string(schema) {
            _ if schema.starts_with('{') => repaired.push(name, schema),
            _ if schema == "false" => repaired.push(name, json!({ "not": {} })),
            Some(word) if TYPES.contains(&&*word) => repaired.push(name, json!({ "type": word })),
            _ => repaired.push(name, json!({})),
        }
    }
    Ok(Fix::Replace(repaired.to_string()))
}

fn repair_dialect(schema: &mut Object<'_>) -> Result<bool, Flaw> {
    let Some(address) = schema.string("$schema") else { return Ok(false) };
    let path = address.trim_start_matches("https://").trim_start_matches("http://");
    let dialect = path.trim_end_matches('#').strip_prefix("json-schema.org/");
    match dialect.and_then(|dialect| dialect.strip_suffix("/schema")) {
        Some(dialect) if DIALECTS.contains(&dialect) => Ok(false),
        // A schema that uses what has changed since then does not pass the check that follows.
        Some("draft-04") => {
            schema.set("$schema", json!(DRAFT_07));
            Ok(true)
        }
        _ => Err(Flaw::Dialect),
    }
}

fn is_empty_array(json: &str) -> bool {
    elements(json).is_ok_and(|all| all.is_empty())
}
