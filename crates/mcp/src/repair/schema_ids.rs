//! Keeps the `$id`s of a list's output schemas apart.
//!
//! The TypeScript clients register every output schema by its `$id`. Where two share one, the
//! second tool's output is checked against the first tool's schema, or the list fails.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use stockade_json::Object;

use super::{nested, output_schema};

/// Each `$id` in the list so far, with a hash of the schema that has it.
#[derive(Default)]
pub struct SchemaIds(HashMap<String, u64>);

impl SchemaIds {
    /// Changes those of a list's definitions whose `$id` an earlier one has.
    pub fn separate(definitions: &mut [Cow<'_, str>]) {
        let mut ids = Self::default();
        for definition in definitions {
            if let Some(distinct) = ids.make_distinct(definition) {
                *definition = distinct.into();
            }
        }
    }

    /// Takes the list's next tool. Returns a changed definition if an `$id` in it is taken.
    pub(super) fn make_distinct(&mut self, definition: &str) -> Option<String> {
        if !definition.contains("\"$id\"") {
            return None;
        }
        let mut tool = Object::parse(definition).ok()?;
        let mut schema = tool.value("outputSchema");
        if !self.remove_taken(&mut schema) {
            return None;
        }
        // A reference may have depended on the name.
        match output_schema::check(&schema) {
            Ok(()) => tool.set("outputSchema", schema),
            Err(_) => tool.remove("outputSchema"),
        }
        Some(tool.to_string())
    }

    /// Returns whether the schema has changed.
    fn remove_taken(&mut self, schema: &mut Value) -> bool {
        let mut has_changed = !self.claim(schema);
        if has_changed && let Some(keywords) = schema.as_object_mut() {
            keywords.shift_remove("$id");
        }
        for inner in nested::schemas_mut(schema) {
            has_changed |= self.remove_taken(inner);
        }
        has_changed
    }

    /// Returns false if the schema has an `$id` that stands for another schema.
    fn claim(&mut self, schema: &Value) -> bool {
        // A name that starts with `#` counts only inside its own schema.
        let Some(id) = schema["$id"].as_str().filter(|id| !id.starts_with('#')) else {
            return true;
        };
        let names_a_dialect = id.contains("//json-schema.org/");
        let owner = self.0.entry(id.trim_end_matches('#').to_owned());
        let mut hasher = DefaultHasher::new();
        schema.to_string().hash(&mut hasher);
        let hash = hasher.finish();
        !names_a_dialect && *owner.or_insert(hash) == hash
    }
}
