//! Lists that a program wrote into a text, often from a set that has a new order in each process.
//!
//! A list in prose, such as "back up, check, delete", is not one of these. Its order is wording.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::variation::have_same_parts;

/// Three or more words, as in `a,b,c`, `a|b|c` and `'a', 'b', 'c'`, or a text that is only `a, b, c`.
const LIST: &str = concat!(
    r"^[\w.-]+(?:, ?[\w.-]+){2,}$|",
    r"[\w-]+(?:,[\w-]+){2,}|[\w-]+(?:\|[\w-]+){2,}",
    r#"|['"`][\w.-]+['"`](?:, ?['"`][\w.-]+['"`]){2,}"#,
);

static LISTS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(LIST).ok());

pub(super) fn differ_only_in_order(one: &str, other: &str) -> bool {
    one.len() == other.len() && with_lists_sorted(one) == with_lists_sorted(other)
}

/// Whether both are the same three or more strings. `field` is where in a definition they are.
pub(super) fn are_same_default_set(field: &str, one: &Value, other: &Value) -> bool {
    let is_set = |list: &Vec<Value>| list.len() >= 3 && list.iter().all(Value::is_string);
    field.ends_with("/default") && one.as_array().is_some_and(is_set) && have_same_parts(one, other)
}

fn with_lists_sorted(text: &str) -> Cow<'_, str> {
    let Some(lists) = &*LISTS else { return text.into() };
    lists.replace_all(text, |found: &Captures<'_>| {
        let list = &found[0];
        // Numbers are in order for a reason, as in `1,000,500` and the colour `255,0,0`.
        if !list.contains(char::is_alphabetic) {
            return list.to_owned();
        }
        let separator = if list.contains('|') { "|" } else { "," };
        let mut items: Vec<_> = list.split(separator).map(str::trim).collect();
        items.sort_unstable();
        items.join(separator)
    })
}
