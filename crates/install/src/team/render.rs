//! Writes a team's file, laid out so that a change makes a short diff.

use std::collections::BTreeMap;

use serde_json::Value;
use stockade_store::{new_table, to_toml};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table};

use super::TeamAddon;
use super::file::FORMAT_VERSION;

/// A longer list gets a line for each item.
const MAX_LIST_CHARS: usize = 80;

pub const LOCK_HEADING: &str = "\
# The MCP servers of this project, for Stockade. `stockade addon apply` installs them, after asking.
# `stockade addon export --project` writes this file.
";

pub fn render_team(addons: &[TeamAddon], left_out: &BTreeMap<String, String>) -> String {
    let mut document = DocumentMut::new();
    document["format_version"] = Item::Value(to_toml(&FORMAT_VERSION.into()));
    let tables: ArrayOfTables = addons.iter().map(table_of).collect();
    document["addons"] =
        if tables.is_empty() { Item::Value(Array::new().into()) } else { tables.into() };
    if !left_out.is_empty() {
        document["left_out"] = Item::Table(left_out.iter().collect());
    }
    document.to_string()
}

fn table_of(addon: &TeamAddon) -> Table {
    let Value::Object(mut keys) = addon.to_portable() else { return Table::new() };
    keys.shift_remove("code");
    let mut table = new_table(&keys);
    lay_out(&mut table);
    if !addon.code.is_empty() {
        table["code"] = Item::Table(addon.code.to_toml());
    }
    table
}

fn lay_out(table: &mut Table) {
    for (_, item) in table.iter_mut() {
        if let Some(inner) = item.as_table_mut() {
            // A table that holds only tables needs no header of its own.
            inner.set_implicit(!inner.is_empty());
            lay_out(inner);
        } else if let Some(list) = item.as_array_mut()
            && list.len() > 1
            && list.to_string().len() > MAX_LIST_CHARS
        {
            for element in list.iter_mut() {
                element.decor_mut().set_prefix("\n    ");
            }
            list.set_trailing_comma(true);
            list.set_trailing("\n");
        }
    }
}
