//! The parts of a definition that differ at every start of one and the same server, such as a port
//! or a process id. The user is told of them at an approval. From then on the model is shown the
//! approved text for them, whatever the server says.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::Item;
use super::relocation::Relocation;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variation {
    /// The item's [`Item::title`].
    pub item: String,
    /// Where in the item it is, as `/inputSchema/title`. Empty for the whole item.
    pub field: String,
    extent: Extent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Extent {
    /// The same words or elements come in another order.
    Order,
    /// The words at these positions differ.
    Words(Vec<usize>),
    Whole,
}

impl Variation {
    /// The narrowest variation that covers the difference between two values of a field.
    pub(super) fn between(item: &Item, field: &str, one: &Value, other: &Value) -> Self {
        let extent = if have_same_parts(one, other) {
            Extent::Order
        } else if let Some(pairs) = word_pairs(one, other) {
            let positions = (0..pairs.len()).filter(|at| pairs[*at].0 != pairs[*at].1);
            Extent::Words(positions.collect())
        } else {
            Extent::Whole
        };
        Self { item: item.title(), field: field.to_owned(), extent }
    }

    pub fn is_of_order(&self) -> bool {
        self.extent == Extent::Order
    }

    pub(super) fn covers(
        &self,
        approved: &Value,
        offered: &Value,
        relocation: &Relocation,
    ) -> bool {
        match &self.extent {
            Extent::Order => have_same_parts(approved, offered),
            Extent::Words(positions) => word_pairs(approved, offered).is_some_and(|pairs| {
                pairs.into_iter().enumerate().all(|(at, (approved, offered))| {
                    approved == offered
                        || positions.binary_search(&at).is_ok()
                        || relocation.apply(approved, offered).is_some()
                })
            }),
            Extent::Whole => true,
        }
    }
}

/// Pairs the words of two texts. `None` unless both are texts, with equally many words.
fn word_pairs<'a>(one: &'a Value, other: &'a Value) -> Option<Vec<(&'a str, &'a str)>> {
    let one: Vec<_> = one.as_str()?.split_whitespace().collect();
    let other: Vec<_> = other.as_str()?.split_whitespace().collect();
    (one.len() == other.len()).then(|| one.into_iter().zip(other).collect())
}

pub(super) fn have_same_parts(one: &Value, other: &Value) -> bool {
    sorted_parts(one).is_some_and(|parts| Some(parts) == sorted_parts(other))
}

/// The words of a text, or the elements of an array.
fn sorted_parts(value: &Value) -> Option<Vec<String>> {
    let mut parts: Vec<_> = match value {
        Value::String(text) => text.split(|c: char| !c.is_alphanumeric()).map(Into::into).collect(),
        Value::Array(elements) => elements.iter().map(Value::to_string).collect(),
        _ => return None,
    };
    parts.sort_unstable();
    Some(parts)
}
