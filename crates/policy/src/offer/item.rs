//! One tool, one prompt or the instructions of an offer, in a form that can be compared.

use serde_json::Value;
use serde_json::value::RawValue;
use stockade_document::choices;
use stockade_json::{Object, check_unique_keys, to_value};

use super::scan::{self, ScanFinding};

/// The keys of a JSON Schema whose arrays mean the same in any order.
const UNORDERED_KEYS: [&str; 7] =
    ["required", "enum", "type", "anyOf", "oneOf", "allOf", "examples"];

choices! {
    #[derive(Hash)]
    ItemKind { Tool = "tool", Prompt = "prompt", Instructions = "instructions" }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub kind: ItemKind,
    /// The name of the tool or prompt. The instructions have an empty name.
    pub name: String,
    /// The parsed definition. If parsers could read the definition in different ways, this is a
    /// string with its exact text.
    pub meaning: Value,
}

/// The kind and the name of an item, which identify it in an offer.
pub type ItemId = (ItemKind, String);

impl ItemKind {
    /// Such as "tool `echo`". Only the instructions have no name.
    pub(super) fn title_of(self, name: &str) -> String {
        if name.is_empty() {
            format!("its {}", self.label())
        } else {
            format!("{} `{name}`", self.label())
        }
    }
}

impl Item {
    pub(super) fn of_definition(kind: ItemKind, definition: &RawValue) -> Self {
        let json = definition.get();
        let name = Object::parse(json).unwrap_or_default().string("name").unwrap_or_default();
        let mut meaning = parse_unambiguous(json).unwrap_or_else(|| Value::from(json));
        sort_unordered_arrays(&mut meaning);
        Self { kind, name, meaning }
    }

    pub(super) fn of_instructions(text: &str) -> Self {
        Self { kind: ItemKind::Instructions, name: String::new(), meaning: text.into() }
    }

    pub fn id(&self) -> ItemId {
        (self.kind, self.name.clone())
    }

    pub fn title(&self) -> String {
        self.kind.title_of(&self.name)
    }

    /// Whether parsers could read the definition in different ways.
    pub(super) fn is_ambiguous(&self) -> bool {
        self.kind != ItemKind::Instructions && self.meaning.is_string()
    }

    /// Finds the first sign that the item is an attack. Finding none proves nothing.
    pub fn scan_finding(&self) -> Option<ScanFinding> {
        if self.is_ambiguous() {
            let message = "repeats a key, or has a value that not every parser reads".to_owned();
            return Some(ScanFinding { code: "ambiguous_json", message });
        }
        scan::scan(&self.meaning)
    }
}

fn parse_unambiguous(json: &str) -> Option<Value> {
    check_unique_keys(json).ok()?;
    to_value(json).ok()
}

/// Sorts the arrays under [`UNORDERED_KEYS`], which some servers write in a new order each time.
/// Objects need no sorting, since they compare equal in any order.
fn sort_unordered_arrays(value: &mut Value) {
    let Value::Object(members) = value else { return };
    for (key, member) in members {
        match member {
            Value::Array(elements) => {
                for element in elements.iter_mut() {
                    sort_unordered_arrays(element);
                }
                if UNORDERED_KEYS.contains(&key.as_str()) {
                    elements.sort_by_cached_key(text_with_sorted_keys);
                }
            }
            other => sort_unordered_arrays(other),
        }
    }
}

fn text_with_sorted_keys(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}
