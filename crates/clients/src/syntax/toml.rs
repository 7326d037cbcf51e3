//! TOML, which Codex uses.

use serde_json::{Map, Value as Json};
use stockade_store::to_toml;
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike, Value};

use super::comments::lost_comments;

/// Changes a text that holds `old` so that the text holds `new`.
///
/// The comments of a removed key move above the first key of the nearest table that has a header
/// and a key. If there is no such table, the comments move to the end of the text.
pub(super) fn rewrite(
    text: &str,
    old: &Map<String, Json>,
    new: &Map<String, Json>,
) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let unplaced_comments = edit_table(document.as_item_mut(), old, new)?;
    let mut rewritten = document.to_string();
    // The text may end in a comment, which would swallow the next one.
    if !rewritten.is_empty() && !rewritten.ends_with('\n') {
        rewritten.push('\n');
    }
    rewritten += &as_lines(&unplaced_comments);

    if text.contains("\r\n") {
        rewritten = rewritten.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if !text.is_empty() && !text.ends_with('\n') {
        rewritten = rewritten.trim_end_matches(['\r', '\n']).to_owned();
    }
    Some(rewritten)
}

/// Edits a table, and returns the comments that found no place. `None` if `item` is not a table.
fn edit_table(
    item: &mut Item,
    old: &Map<String, Json>,
    new: &Map<String, Json>,
) -> Option<Vec<String>> {
    // An empty table exists only by its header.
    if new.is_empty()
        && let Some(table) = item.as_table_mut()
    {
        table.set_implicit(false);
    }
    // An inline or dotted table can hold neither a table with a header nor a line of comment.
    let has_header = item.as_table().is_some_and(|table| !table.is_dotted());
    let table = item.as_table_like_mut()?;
    let comments_before = comments_in_table(table);

    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (table.get_mut(key), old.get(key), value) {
            (Some(inner), Some(Json::Object(old)), Json::Object(new)) => {
                // The comments that find no place in the inner table are counted as lost below.
                edit_table(inner, old, new)?;
            }
            (Some(Item::Value(Value::Array(array))), Some(Json::Array(old)), Json::Array(new))
                if new.starts_with(old) =>
            {
                for item in &new[old.len()..] {
                    array.push(to_toml(item));
                }
            }
            (Some(Item::Value(existing)), _, _) => replace_keeping_decor(existing, value),
            (_, _, Json::Object(members)) if has_header => {
                table.insert(key, new_table(members)?);
            }
            _ => {
                table.insert(key, Item::Value(to_toml(value)));
            }
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        table.remove(key);
    }

    let lost = lost_comments(comments_before, &comments_in_table(table));
    if has_header
        && !lost.is_empty()
        && let Some((mut first_key, _)) = table.iter_mut().find(|(_, item)| item.is_value())
    {
        let prefix = first_key.leaf_decor().prefix().and_then(RawString::as_str);
        let prefix = as_lines(&lost) + prefix.unwrap_or_default();
        first_key.leaf_decor_mut().set_prefix(prefix);
        return Some(Vec::new());
    }
    Some(lost)
}

/// Replaces a value, and keeps the spaces and the comment around the value.
fn replace_keeping_decor(existing: &mut Value, value: &Json) {
    let decor = existing.decor().clone();
    *existing = to_toml(value);
    *existing.decor_mut() = decor;
}

fn new_table(members: &Map<String, Json>) -> Option<Item> {
    let mut table = Table::new();
    // A table that holds only other tables needs no header of its own.
    table.set_implicit(!members.is_empty());
    let mut item = Item::Table(table);
    edit_table(&mut item, &Map::new(), members)?;
    Some(item)
}

fn as_lines(comments: &[String]) -> String {
    comments.iter().map(|comment| format!("{comment}\n")).collect()
}

/// Lists the comments in a table, at any depth.
fn comments_in_table(table: &dyn TableLike) -> Vec<String> {
    let mut comments = Vec::new();
    for (name, item) in table.iter() {
        if let Some(key) = table.key(name) {
            comments.extend(comments_in_decor(key.leaf_decor()));
        }
        match item {
            Item::Value(value) => comments.extend(comments_in_value(value)),
            Item::Table(inner) => {
                comments.extend(comments_in_decor(inner.decor()));
                comments.extend(comments_in_table(inner));
            }
            Item::ArrayOfTables(tables) => {
                for inner in tables {
                    comments.extend(comments_in_decor(inner.decor()));
                    comments.extend(comments_in_table(inner));
                }
            }
            Item::None => {}
        }
    }
    comments
}

fn comments_in_value(value: &Value) -> Vec<String> {
    let mut comments = Vec::new();
    match value {
        Value::Array(array) => {
            comments.extend(array.iter().flat_map(comments_in_value));
            comments.extend(comments_in_spacing(array.trailing()));
        }
        Value::InlineTable(table) => {
            comments.extend(comments_in_table(table));
            comments.extend(comments_in_spacing(table.trailing()));
        }
        _ => {}
    }
    comments.extend(comments_in_decor(value.decor()));
    comments
}

fn comments_in_decor(decor: &Decor) -> Vec<String> {
    decor.prefix().into_iter().chain(decor.suffix()).flat_map(comments_in_spacing).collect()
}

/// The text between two tokens has only whitespace and comments.
fn comments_in_spacing(spacing: &RawString) -> Vec<String> {
    let lines = spacing.as_str().unwrap_or_default().lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_comment_gets_its_own_line_after_a_last_line_with_no_end() {
        let old = Map::from_iter([("k".to_owned(), 1.into())]);
        let rewritten = rewrite("# moved\nk = 1\n# last", &old, &Map::new());
        assert_eq!(rewritten.unwrap(), "# last\n# moved");
    }

    #[test]
    fn comments_are_found_in_arrays_of_tables_and_at_the_end_of_inline_tables() {
        for text in ["[[t]] # kept\nk = 1\n", "q = {\n a = 1, # kept\n}\n"] {
            let document: toml_edit::DocumentMut = text.parse().unwrap();
            assert_eq!(comments_in_table(document.as_table()), ["# kept"], "{text}");
        }
    }
}
