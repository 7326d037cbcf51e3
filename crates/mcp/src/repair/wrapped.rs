//! Moves an output schema down into an object, without breaking its references.

use serde_json::{Value, json};

use super::{nested, output_schema};

/// The schema of an object whose `result` is what `inner` describes. `None` if clients could not
/// compile that.
pub(crate) fn under_result(mut inner: Value) -> Option<Value> {
    // References count from the root, so what they count on moves up to the new root.
    lengthen_references(&mut inner);
    let mut moved = Vec::new();
    for key in ["$schema", "$id", "$defs"] {
        moved.extend(inner.as_object_mut()?.shift_remove_entry(key));
    }
    let mut outer =
        json!({ "type": "object", "properties": { "result": inner }, "required": ["result"] });
    outer.as_object_mut()?.extend(moved);
    output_schema::check(&outer).ok()?;
    Some(outer)
}

fn lengthen_references(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/") && !reference.starts_with("#/$defs/"))
    {
        reference.insert_str(1, "/properties/result");
    }
    for inner in nested::schemas_mut(schema) {
        let has_own_root = inner["$id"].as_str().is_some_and(|id| !id.starts_with('#'));
        if !has_own_root {
            lengthen_references(inner);
        }
    }
}
