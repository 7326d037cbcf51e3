//! What a tool says of its own effects.

use stockade_json::Object;

pub struct Annotations {
    /// An object as raw JSON, which is empty if the tool has none.
    pub json: String,
    /// By the specification's defaults, a tool is destructive unless it says that it only reads, or
    /// that it only adds.
    pub is_destructive: bool,
}

impl Annotations {
    pub fn of(definition: &str) -> Self {
        let definition = Object::parse(definition).unwrap_or_default();
        let annotations = definition.object("annotations");
        let is_harmless = annotations.get("readOnlyHint") == Some("true")
            || annotations.get("destructiveHint") == Some("false");
        Self { json: annotations.to_string(), is_destructive: !is_harmless }
    }
}
