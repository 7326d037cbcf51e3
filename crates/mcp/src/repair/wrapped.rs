//! Moves an output schema down into an object, without breaking its references.

use serde_json::{Value, json};

use super::output_schema::{self, DATA_KEYWORDS};

/// The schema of an object whose `result` is what `inner` describes. `None` if clients could not
/// compile that.
pub(crate) fn under_result(mut inner: Value) -> Option<Value> {
    // References count from the root, so what they count on moves up to the new root.
    let mut moved = Vec::new();
    for key in ["$schema", "$id", "$defs"] {
        moved.extend(inner.as_object_mut()?.shift_remove_entry(key));
    }
    lengthen_references(&mut inner);
    for (_, value) in &mut moved {
        lengthen_references(value);
    }
    let mut outer =
        json!({ "type": "object", "properties": { "result": inner }, "required": ["result"] });
    outer.as_object_mut()?.extend(moved);
    output_schema::check(&outer).ok()?;
    Some(outer)
}

fn lengthen_references(schema: &mut Value) {
    let has_own_root = schema["$id"].as_str().is_some_and(|id| !id.starts_with('#'));
    match schema {
        Value::Array(elements) => {
            for element in elements {
                lengthen_references(element);
            }
        }
        Value::Object(members) if !has_own_root => {
            for (key, member) in members {
                match member {
                    Value::String(reference) if key == "$ref" => lengthen(reference),
                    _ if DATA_KEYWORDS.contains(&key.as_str()) => {}
                    _ => lengthen_references(member),
                }
            }
        }
        _ => {}
    }
}

fn lengthen(reference: &mut String) {
    if reference == "#" || reference.starts_with("#/") && !reference.starts_with("#/$defs/") {
        reference.insert_str(1, "/properties/result");
    }
}
