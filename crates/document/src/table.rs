//! Reads the keys of one table.

use std::sync::LazyLock;

use serde_json::{Map, Value};
use stockade_diagnostics::text;

use crate::from_value::FromValue;
use crate::parsed::{Parsed, Step};
use crate::problem::Problem;

/// A longer key is cut short in a message.
const MAX_SHOWN_KEY_CHARS: usize = 60;

static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);

/// A table that is being read. It remembers which keys were asked for, and every other key counts
/// as unknown. A key whose value is null counts as absent.
pub struct Table<'a> {
    document: &'a Parsed,
    path: Vec<Step>,
    values: &'a Map<String, Value>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(
        document: &'a Parsed,
        path: Vec<Step>,
        values: &'a Map<String, Value>,
    ) -> Self {
        Self { document, path, values, known: Vec::new() }
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn to_json(&self) -> Value {
        self.values.clone().into()
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.values.keys().map(String::as_str)
    }

    pub fn optional<T: FromValue>(&mut self, key: &'static str) -> Result<Option<T>, Problem> {
        self.checked(key, |_| Ok(()))
    }

    pub fn or_default<T: FromValue + Default>(&mut self, key: &'static str) -> Result<T, Problem> {
        Ok(self.optional(key)?.unwrap_or_default())
    }

    pub fn required<T: FromValue>(&mut self, key: &'static str) -> Result<T, Problem> {
        self.optional(key)?.ok_or_else(|| self.missing(key))
    }

    /// Reads a required string, which must hold more than white space.
    pub fn required_text(&mut self, key: &'static str) -> Result<String, Problem> {
        let text: String = self.required(key)?;
        if text.trim().is_empty() {
            return Err(self.locate(key, Problem::new("must not be empty")));
        }
        Ok(text)
    }

    /// Reads an optional value, which must also pass `check`.
    pub fn checked<T: FromValue>(
        &mut self,
        key: &'static str,
        check: impl FnOnce(&T) -> Result<(), Problem>,
    ) -> Result<Option<T>, Problem> {
        let Some(written) = self.value(key) else { return Ok(None) };
        let value = T::from_value(written).map_err(|problem| self.locate(key, problem))?;
        check(&value).map_err(|problem| self.locate(key, problem))?;
        Ok(Some(value))
    }

    /// Reads a required value, which must also pass `check`.
    pub fn required_checked<T: FromValue>(
        &mut self,
        key: &'static str,
        check: impl FnOnce(&T) -> Result<(), Problem>,
    ) -> Result<T, Problem> {
        self.checked(key, check)?.ok_or_else(|| self.missing(key))
    }

    pub fn table(&mut self, key: &'static str) -> Result<Option<Self>, Problem> {
        if self.value(key).is_none() {
            return Ok(None);
        }
        Ok(Some(self.named_table(key)?))
    }

    pub fn required_table(&mut self, key: &'static str) -> Result<Self, Problem> {
        self.table(key)?.ok_or_else(|| self.missing(key))
    }

    /// Reads the table under `key` with `read`, if there is such a table.
    pub fn read_table<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(Self) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        match self.table(key)? {
            Some(table) => Ok(Some(read(table)?)),
            None => Ok(None),
        }
    }

    pub fn table_or_empty(&mut self, key: &'static str) -> Result<Self, Problem> {
        let empty = Self::new(self.document, self.path_to(key), &EMPTY);
        Ok(self.table(key)?.unwrap_or(empty))
    }

    /// Reads a table whose key the document's author chose, and which [`Self::keys`] listed.
    pub fn named_table(&self, key: &str) -> Result<Self, Problem> {
        match self.values.get(key).unwrap_or(&Value::Null) {
            Value::Object(values) => Ok(Self::new(self.document, self.path_to(key), values)),
            other => Err(self.locate(key, Problem::expected("a table", other))),
        }
    }

    /// Reads an array of tables. An absent key gives no tables.
    pub fn tables(&mut self, key: &'static str) -> Result<Vec<Self>, Problem> {
        let Some(value) = self.value(key) else { return Ok(Vec::new()) };
        let not_tables = |found| {
            let problem = Problem::expected("an array of tables", found);
            self.locate(key, problem.with_hint("in TOML, start each with doubled brackets: [[…]]"))
        };
        let elements = value.as_array().ok_or_else(|| not_tables(value))?;
        let mut tables = Vec::new();
        for (index, element) in elements.iter().enumerate() {
            let values = element.as_object().ok_or_else(|| not_tables(element))?;
            let mut path = self.path_to(key);
            path.push(Step::Index(index));
            tables.push(Self::new(self.document, path, values));
        }
        Ok(tables)
    }

    /// Accepts keys that have no effect here.
    pub fn ignore(&mut self, keys: &[&'static str]) {
        self.known.extend(keys);
    }

    /// Fails if the table has a key that has not been asked for. Call this after reading every key.
    pub fn refuse_unknown(&self) -> Result<(), Problem> {
        match self.unknown().next() {
            Some(key) => Err(self.unknown_key(key, "unknown key")),
            None => Ok(()),
        }
    }

    /// Adds a warning to the document for each key that has not been asked for.
    pub fn warn_unknown(&self) {
        for key in self.unknown() {
            self.document.warn(|| self.unknown_key(key, "unknown key, ignored"));
        }
    }

    /// Makes the problem for a required key that is absent.
    pub fn missing(&self, key: &str) -> Problem {
        let hint = match text::closest(key, self.unknown()) {
            Some(typed) => format!("is `{typed}` meant to be `{key}`?"),
            None => format!("add `{key}`"),
        };
        self.locate(key, Problem::new("required, but missing").with_hint(hint))
    }

    /// Gives a problem the line and the full name of one of this table's keys.
    pub fn locate(&self, key: &str, problem: Problem) -> Problem {
        let path = self.path_to(key);
        Problem { line: self.document.line_of(&path), key: Some(full_name(&path)), ..problem }
    }

    /// Lists the keys that have not been asked for so far.
    pub fn unknown(&self) -> impl Iterator<Item = &'a str> {
        self.keys().filter(|key| !self.known.contains(key))
    }

    fn unknown_key(&self, key: &str, message: &str) -> Problem {
        let hint = match text::closest(key, self.known.iter().copied()) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("the keys here are {}", self.known.join(", ")),
        };
        self.locate(key, Problem::new(message).with_hint(hint))
    }

    /// Looks a key up, and marks it as known.
    fn value(&mut self, key: &'static str) -> Option<&'a Value> {
        self.known.push(key);
        self.values.get(key).filter(|value| !value.is_null())
    }

    fn path_to(&self, key: &str) -> Vec<Step> {
        let mut path = self.path.clone();
        path.push(Step::Key(key.to_owned()));
        path
    }
}

/// Writes a path as `gateway.servers[0].name`.
fn full_name(path: &[Step]) -> String {
    let mut name = String::new();
    for step in path {
        match step {
            Step::Key(key) => {
                if !name.is_empty() {
                    name.push('.');
                }
                name += &text::shorten(key, MAX_SHOWN_KEY_CHARS);
            }
            Step::Index(index) => name += &format!("[{index}]"),
        }
    }
    name
}
