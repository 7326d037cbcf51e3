//! Writes JSON values into TOML, and keeps the comments around the keys that are already there.

use serde_json::{Map, Value as Json};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

/// This table is short, so it is written inline and gets no header.
const INLINE_TABLE: &str = "limits";

/// Writes a JSON object as a new TOML document.
pub fn to_toml_text(value: &Json) -> String {
    let mut document = DocumentMut::new();
    if let Some(values) = value.as_object() {
        make_equal(&mut document, values);
    }
    document.to_string()
}

/// Converts a value. TOML has no null, which becomes an empty string. A number that is not a 64-bit
/// integer becomes a string too.
pub fn to_toml(value: &Json) -> Value {
    match value {
        Json::Null => "".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None => number.to_string().into(),
        },
        Json::String(text) => single_line_string(text),
        Json::Array(values) => values.iter().map(to_toml).collect(),
        Json::Object(values) => values.iter().map(|(key, value)| (key, to_toml(value))).collect(),
    }
}

/// Makes a string that is written on one line, so that a change of the file's line ends cannot
/// alter it.
fn single_line_string(text: &str) -> Value {
    // `toml_edit` would write such a string over several lines. JSON's escapes are valid in TOML.
    if text.contains('\n')
        && let Ok(escaped) = Json::from(text).to_string().parse()
    {
        return escaped;
    }
    text.into()
}

/// Changes the table so that it has exactly these keys and values.
pub(crate) fn make_equal(table: &mut Table, values: &Map<String, Json>) {
    table.retain(|key, _| values.contains_key(key));
    for (key, value) in values {
        match value {
            Json::Object(inner) if key != INLINE_TABLE => make_equal(sub_table(table, key), inner),
            Json::Array(elements) if elements.first().is_some_and(Json::is_object) => {
                let tables: ArrayOfTables =
                    elements.iter().filter_map(Json::as_object).map(new_table).collect();
                table.insert(key, Item::ArrayOfTables(tables));
            }
            _ => set_own_value(table, key, value),
        }
    }
}

pub fn new_table(values: &Map<String, Json>) -> Table {
    let mut table = Table::new();
    make_equal(&mut table, values);
    table
}

/// Returns the table under `key`. An absent table is made, and an inline table is given a header.
pub(crate) fn sub_table<'t>(parent: &'t mut Table, key: &str) -> &'t mut Table {
    if !parent.get(key).is_some_and(Item::is_table) {
        let table = parent.remove(key).and_then(|item| item.into_table().ok()).unwrap_or_default();
        parent.insert(key, Item::Table(table));
    }
    match &mut parent[key] {
        Item::Table(table) => table,
        _ => unreachable!("it was made a table above"),
    }
}

/// Sets one value. A key with a dot, such as `tools.allow`, leads into an inner table.
pub(crate) fn set_value(table: &mut dyn TableLike, key: &str, value: &Json) {
    if let Some((outer_key, inner_key)) = key.split_once('.') {
        let item = table.entry(outer_key).or_insert(Item::Value(InlineTable::new().into()));
        if let Some(inner) = item.as_table_like_mut() {
            set_value(inner, inner_key, value);
        }
        return;
    }
    set_own_value(table, key, value);
}

/// Sets a value of this very table, even if the key has a dot, as a tool's name may.
fn set_own_value(table: &mut dyn TableLike, key: &str, value: &Json) {
    let mut value = to_toml(value);
    if let Some(previous) = table.get_mut(key).and_then(Item::as_value_mut) {
        // The "decor" is the space and the comments around a value.
        *value.decor_mut() = previous.decor().clone();
        *previous = value;
    } else {
        table.insert(key, Item::Value(value));
    }
}
