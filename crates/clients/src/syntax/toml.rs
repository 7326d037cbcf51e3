//! TOML, as Codex keeps it.

use serde_json::{Map, Value as Json};
use stockade_store::to_toml;
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike, Value};

pub(super) fn make_equal(
    text: &str,
    old: &Map<String, Json>,
    new: &Map<String, Json>,
) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let homeless = edit(document.as_item_mut(), old, new)?;
    let mut edited = document.to_string() + &lines(&homeless);
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let had_no_last_newline = !text.is_empty() && !text.ends_with('\n');
    Some(if had_no_last_newline {
        edited.trim_end_matches(['\r', '\n']).to_owned()
    } else {
        edited
    })
}

/// A comment that goes with a key moves above the table's first. Returns those that find no place.
fn edit(item: &mut Item, old: &Map<String, Json>, new: &Map<String, Json>) -> Option<Vec<String>> {
    let (has_header, mut lost) =
        (item.as_table().is_some_and(|table| !table.is_dotted()), Vec::new());
    let table = item.as_table_like_mut()?;
    let before = comments_in(table);
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (table.get_mut(key), old.get(key), value) {
            (Some(inner), Some(Json::Object(old)), Json::Object(new)) => {
                drop(edit(inner, old, new)?)
            }
            (Some(Item::Value(own)), ..) => {
                let decor = own.decor().clone();
                *own = to_toml(value);
                *own.decor_mut() = decor;
            }
            (.., Json::Object(new)) if has_header => {
                let mut inner = Table::new();
                inner.set_implicit(!new.is_empty());
                let mut inner = Item::Table(inner);
                edit(&mut inner, &Map::new(), new)?;
                table.insert(key, inner);
            }
            _ => drop(table.insert(key, Item::Value(to_toml(value)))),
        }
    }
    old.keys().filter(|key| !new.contains_key(*key)).for_each(|key| drop(table.remove(key)));
    lost.extend(super::lost(before, comments_in(table)));
    let first = table.iter_mut().find(|(_, item)| has_header && item.is_value());
    if let Some((mut key, _)) = first.filter(|_| !lost.is_empty()) {
        let own = key.leaf_decor().prefix().and_then(RawString::as_str).unwrap_or_default();
        let above = lines(&std::mem::take(&mut lost)) + own;
        key.leaf_decor_mut().set_prefix(above);
    }
    Some(lost)
}

fn lines(comments: &[String]) -> String {
    comments.iter().map(|comment| format!("{comment}\n")).collect()
}

fn comments_in(table: &dyn TableLike) -> Vec<String> {
    let of_key = |(name, item): (&str, &Item)| {
        let inside = match item {
            Item::Value(value) => comments_of(value),
            Item::Table(inner) => [around(inner.decor()), comments_in(inner)].concat(),
            Item::ArrayOfTables(_) | Item::None => Vec::new(),
        };
        [table.key(name).map(|key| around(key.leaf_decor())).unwrap_or_default(), inside].concat()
    };
    table.iter().flat_map(of_key).collect()
}

fn comments_of(value: &Value) -> Vec<String> {
    let inside = match value {
        Value::Array(all) => {
            all.iter().flat_map(comments_of).chain(among(all.trailing())).collect()
        }
        Value::InlineTable(inner) => comments_in(inner),
        _ => Vec::new(),
    };
    [inside, around(value.decor())].concat()
}

fn around(decor: &Decor) -> Vec<String> {
    decor.prefix().into_iter().chain(decor.suffix()).flat_map(among).collect()
}

fn among(spacing: &RawString) -> Vec<String> {
    let lines = spacing.as_str().unwrap_or_default().lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}
