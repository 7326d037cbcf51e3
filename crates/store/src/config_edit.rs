//! Changes `config.toml` and keeps the user's comments, order and line ends.

use std::path::PathBuf;

use serde_json::Value as Json;
use stockade_document::{Document, Problem, decode};
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use crate::to_toml::{make_equal, new_table, set_value, sub_table};
use crate::{Error, WriteLock, file};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// Changes to the config, which reach the file only with [`Self::save`].
pub struct ConfigEdit<'a> {
    path: PathBuf,
    /// The file as it was read, or `None` if there was no file.
    original: Option<Vec<u8>>,
    document: DocumentMut,
    lock: &'a WriteLock<'a>,
}

impl WriteLock<'_> {
    pub fn edit_config(&self) -> Result<ConfigEdit<'_>, Error> {
        let path = self.config_file();
        let original = file::read_if_present(&path)?;
        let bytes = original.as_deref().unwrap_or_default();
        let document = parse_for_editing(bytes).map_err(Error::invalid(&path))?;
        Ok(ConfigEdit { path, original, document, lock: self })
    }
}

fn parse_for_editing(bytes: &[u8]) -> Result<DocumentMut, Problem> {
    // This parse is only for its errors, which have a line and a hint.
    Document::toml(bytes)?;
    decode(bytes)?.parse::<DocumentMut>().map_err(|error| Problem::new(error.message()))
}

impl ConfigEdit<'_> {
    pub fn set(&mut self, section: &str, key: &str, value: &Json) {
        set_value(self.section(section), key, value);
    }

    /// Adds an entry, or rewrites the entry that has its name. Any repeats of that name are
    /// removed.
    pub fn put_server(&mut self, server: &ServerEntry) {
        let Ok(Json::Object(values)) = serde_json::to_value(server) else { return };
        self.with_servers(|entries| {
            remove_repeats(entries, &server.name);
            let existing = entries.iter_mut().find(|entry| is_named(entry, &server.name));
            match existing {
                Some(entry) => make_equal(entry, &values),
                None => entries.push(new_table(&values)),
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

    /// Removes the tables of this name from a list. See [`Self::put_listed`] for `section`.
    pub fn remove_listed(&mut self, section: Option<&str>, list: &str, name: &str) {
        // A comment above a table is stored with that table, yet may be about anything. So it moves
        // down to the next table that stays, or else to the end of the file.
        let mut comments = String::new();
        self.with_list(section, list, |tables| {
            for table in tables.iter_mut() {
                let above = text_above(table);
                if is_named(table, name) {
                    if above.contains('#') {
                        comments += above;
                    }
                } else if !comments.is_empty() {
                    let with_comments = std::mem::take(&mut comments) + above;
                    table.decor_mut().set_prefix(with_comments);
                }
            }
            tables.retain(|table| !is_named(table, name));
        });
        let trailing = comments + self.document.trailing().as_str().unwrap_or_default();
        self.document.set_trailing(trailing);
    }

    /// Adds a table to a list of tables, in place of any that has its name. `section` is the table
    /// that holds the list, or `None` if the list is at the top level.
    pub fn put_listed(&mut self, section: Option<&str>, list: &str, table: &Json) {
        let name = table["name"].as_str().unwrap_or_default();
        self.with_list(section, list, |tables| {
            if !tables.iter().any(|other| is_named(other, name)) {
                tables.push(Table::from_iter([("name", name)]));
            }
            let Some(values) = table.as_object() else { return };
            for named in tables.iter_mut().filter(|other| is_named(other, name)) {
                make_equal(named, values);
            }
        });
    }

    /// Parses the config as it would be saved.
    pub fn check(&self) -> Result<Config, Error> {
        Config::parse(self.render().as_bytes()).map_err(Error::invalid(&self.path))
    }

    pub fn save(&self) -> Result<(), Error> {
        self.check()?;
        let text = self.render();
        if self.original.as_deref() == Some(text.as_bytes()) {
            return Ok(());
        }
        self.lock.save_config(text.as_bytes())
    }

    /// Undoes a [`Self::save`].
    pub fn restore(&self) -> Result<(), Error> {
        match &self.original {
            Some(bytes) => self.lock.save_config(bytes),
            None => file::remove_if_present(&self.path),
        }
    }

    /// Writes the document with the line ends and the byte order mark that the file had.
    fn render(&self) -> String {
        let original = self.original.as_deref().unwrap_or_default();
        let mut text = self.document.to_string();
        if original.windows(2).any(|pair| pair == b"\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if original.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            BYTE_ORDER_MARK.to_owned() + &text
        } else {
            text
        }
    }

    fn section(&mut self, name: &str) -> &mut Table {
        if self.document.is_empty() {
            // If the file has only comments, they would otherwise end up below the new table.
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

fn is_named(entry: &Table, name: &str) -> bool {
    entry.get("name").and_then(Item::as_str) == Some(name)
}

/// The comments and blank lines above a table's header.
fn text_above(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// Removes every table of this name but the first.
fn remove_repeats(tables: &mut ArrayOfTables, name: &str) {
    let mut count = 0;
    tables.retain(|table| {
        if !is_named(table, name) {
            return true;
        }
        count += 1;
        count == 1
    });
}
