//! Changes `config.toml` and keeps the user's comments, order and line ends.

use std::path::PathBuf;

use serde_json::{Map, Value as Json};
use stockade_document::{Document, Problem};
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

use crate::{Error, WriteLock, file};

const BOM: &str = "\u{FEFF}";

pub struct ConfigEdit<'a> {
    path: PathBuf,
    original: Option<Vec<u8>>,
    document: DocumentMut,
    _lock: &'a WriteLock<'a>,
}

impl WriteLock<'_> {
    pub fn edit_config(&self) -> Result<ConfigEdit<'_>, Error> {
        let path = self.config_file();
        let original = file::read_if_present(&path)?;
        let parse = |bytes: &[u8]| {
            // For its better message.
            Document::toml(bytes)?;
            stockade_document::decode(bytes)?
                .parse::<DocumentMut>()
                .map_err(|e| Problem::new(e.message()))
        };
        let document =
            parse(original.as_deref().unwrap_or_default()).map_err(Error::invalid(&path))?;
        Ok(ConfigEdit { path, original, document, _lock: self })
    }
}

impl ConfigEdit<'_> {
    pub fn set(&mut self, section: &str, key: &str, value: &Json) {
        set_value(self.section(section), key, value);
    }

    /// Adds the entry, or makes the one with its name equal to it.
    pub fn put_server(&mut self, server: &ServerEntry) {
        let Ok(Json::Object(values)) = serde_json::to_value(server) else { return };
        self.with_servers(|servers| {
            let mut seen = false;
            servers.retain(|entry| {
                !is_named(entry, &server.name) || !std::mem::replace(&mut seen, true)
            });
            if !seen {
                servers.push(Table::new());
            }
            let is_target =
                |entry: &&mut Table| is_named(entry, &server.name) || !seen && entry.is_empty();
            if let Some(entry) = servers.iter_mut().filter(is_target).last() {
                make_equal(entry, &values);
            }
        });
    }

    pub fn set_in_server(&mut self, name: &str, key: &str, value: &Json) {
        self.with_servers(|servers| {
            for entry in servers.iter_mut().filter(|entry| is_named(entry, name)) {
                set_value(entry, key, value);
            }
        });
    }

    pub fn remove_server(&mut self, name: &str) {
        self.remove_listed(Some("gateway"), "servers", name);
    }

    pub fn remove_listed(&mut self, section: Option<&str>, list: &str, name: &str) {
        // A comment above an entry is stored with it, yet may be about anything.
        let mut comments = String::new();
        self.with_list(section, list, |entries| {
            for entry in entries.iter_mut() {
                let above = entry.decor().prefix().and_then(|p| p.as_str()).unwrap_or_default();
                if is_named(entry, name) {
                    comments += if above.contains('#') { above } else { "" };
                } else if !comments.is_empty() {
                    let above = std::mem::take(&mut comments) + above;
                    entry.decor_mut().set_prefix(above);
                }
            }
            entries.retain(|entry| !is_named(entry, name));
        });
        let trailing = comments + self.document.trailing().as_str().unwrap_or_default();
        self.document.set_trailing(trailing);
    }

    /// Adds an entry to a list of tables, in place of any with its name. `section` is the table
    /// that holds the list, if that is not the root.
    pub fn put_listed(&mut self, section: Option<&str>, list: &str, entry: &Json) {
        let name = entry["name"].as_str().unwrap_or_default();
        self.with_list(section, list, |entries| {
            if !entries.iter().any(|other| is_named(other, name)) {
                entries.push(Table::from_iter([("name", name)]));
            }
            for table in entries.iter_mut().filter(|other| is_named(other, name)) {
                entry.as_object().inspect(|values| make_equal(table, values));
            }
        });
    }

    /// The config as it would be saved, if that is valid.
    pub fn check(&self) -> Result<Config, Error> {
        Config::parse(self.render().as_bytes()).map_err(Error::invalid(&self.path))
    }

    pub fn save(&self) -> Result<(), Error> {
        self.check()?;
        let text = self.render();
        if self.original.as_deref() == Some(text.as_bytes()) {
            return Ok(());
        }
        file::write(&self.path, text.as_bytes())
    }

    /// Takes back a [`Self::save`].
    pub fn restore(&self) -> Result<(), Error> {
        match &self.original {
            Some(bytes) => file::write(&self.path, bytes),
            None => file::remove_if_present(&self.path),
        }
    }

    fn render(&self) -> String {
        let original = self.original.as_deref().unwrap_or_default();
        let mut text = self.document.to_string();
        if original.windows(2).any(|pair| pair == b"\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if original.starts_with(BOM.as_bytes()) { BOM.to_owned() + &text } else { text }
    }

    fn section(&mut self, name: &str) -> &mut Table {
        if self.document.is_empty() {
            // In a file of comments alone, they would otherwise end up below the new table.
            let mut table = Table::new();
            table.decor_mut().set_prefix(self.document.trailing().clone());
            self.document.set_trailing("");
            self.document.insert(name, Item::Table(table));
        }
        let table = sub_table(self.document.as_table_mut(), name);
        table.set_implicit(false);
        table
    }

    fn with_servers(&mut self, change: impl FnOnce(&mut ArrayOfTables)) {
        self.with_list(Some("gateway"), "servers", change);
    }

    fn with_list(
        &mut self,
        section: Option<&str>,
        list: &str,
        change: impl FnOnce(&mut ArrayOfTables),
    ) {
        let parent = match section {
            Some(name) => self.section(name),
            None => self.document.as_table_mut(),
        };
        let item = parent.entry(list).or_insert(Item::None);
        let mut entries = std::mem::take(item).into_array_of_tables().unwrap_or_default();
        change(&mut entries);
        *item = Item::ArrayOfTables(entries);
    }
}

/// A new TOML document that holds this object.
pub fn to_toml_text(value: &Json) -> String {
    let mut document = DocumentMut::new();
    value.as_object().inspect(|values| make_equal(&mut document, values));
    document.to_string()
}

fn is_named(entry: &Table, name: &str) -> bool {
    entry.get("name").and_then(Item::as_str) == Some(name)
}

/// The table under `key`, made if absent, and given a header of its own if it was inline.
fn sub_table<'t>(parent: &'t mut Table, key: &str) -> &'t mut Table {
    if !parent.get(key).is_some_and(Item::is_table) {
        let table = parent.remove(key).and_then(|item| item.into_table().ok()).unwrap_or_default();
        parent.insert(key, Item::Table(table));
    }
    match &mut parent[key] {
        Item::Table(table) => table,
        _ => unreachable!("it was made a table above"),
    }
}

fn make_equal(table: &mut Table, values: &Map<String, Json>) {
    table.retain(|key, _| values.contains_key(key));
    for (key, value) in values {
        match value {
            Json::Object(inner) if key != "limits" => make_equal(sub_table(table, key), inner),
            Json::Array(elements) if elements.first().is_some_and(Json::is_object) => {
                let tables = elements.iter().filter_map(Json::as_object).map(|values| {
                    let mut element = Table::new();
                    make_equal(&mut element, values);
                    element
                });
                table.insert(key, Item::ArrayOfTables(tables.collect()));
            }
            _ => set_value(table, key, value),
        }
    }
}

/// `key` may lead into a table, as `tools.allow` does.
fn set_value(table: &mut dyn toml_edit::TableLike, key: &str, value: &Json) {
    if let Some((outer, key)) = key.split_once('.') {
        let inner = table.entry(outer).or_insert(Item::Value(toml_edit::InlineTable::new().into()));
        return inner
            .as_table_like_mut()
            .into_iter()
            .for_each(|inner| set_value(inner, key, value));
    }
    let mut value = to_toml(value);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

pub fn to_toml(value: &Json) -> Value {
    match value {
        Json::Null => "".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.to_string().into(), Value::from)
        }
        Json::String(text) => basic_string(text),
        Json::Array(values) => values.iter().map(to_toml).collect(),
        Json::Object(values) => values.iter().map(|(key, value)| (key, to_toml(value))).collect(),
    }
}

/// On one line, where a change of the file's line ends cannot alter it.
fn basic_string(text: &str) -> Value {
    let escaped = Json::from(text).to_string().parse().ok();
    escaped.filter(|_| text.contains('\n')).unwrap_or_else(|| text.into())
}
