//! Reads the keys of one table.

use std::fmt::Write;
use std::sync::LazyLock;

use serde_json::{Map, Value};
use stockade_diagnostics::text;

use crate::from_value::FromValue;
use crate::parsed::{Parsed, Step};
use crate::problem::Problem;

static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);

/// A table being read. It remembers which keys were asked for; the rest are unknown.
pub struct Table<'a> {
    document: &'a Parsed,
    path: Vec<Step>,
    values: &'a Map<String, Value>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(doc: &'a Parsed, path: Vec<Step>, values: &'a Map<String, Value>) -> Self {
        Self { document: doc, path, values, known: Vec::new() }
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

    /// Reads a value that has a further rule.
    pub fn checked<T: FromValue>(
        &mut self,
        key: &'static str,
        check: impl FnOnce(&T) -> Result<(), Problem>,
    ) -> Result<Option<T>, Problem> {
        let read = |value| T::from_value(value).and_then(|value| check(&value).map(|()| value));
        self.value(key).map(read).transpose().map_err(|problem| self.locate(key, problem))
    }

    /// Reads a required value that has a further rule.
    pub fn demanded<T: FromValue>(
        &mut self,
        key: &'static str,
        check: impl FnOnce(&T) -> Result<(), Problem>,
    ) -> Result<T, Problem> {
        self.checked(key, check)?.ok_or_else(|| self.missing(key))
    }

    pub fn table(&mut self, key: &'static str) -> Result<Option<Self>, Problem> {
        self.value(key).map(|_| self.named_table(key)).transpose()
    }

    pub fn table_or_empty(&mut self, key: &'static str) -> Result<Self, Problem> {
        let empty = Self::new(self.document, self.path_to(key), &EMPTY);
        Ok(self.table(key)?.unwrap_or(empty))
    }

    /// A table under a key that the author chose.
    pub fn named_table(&self, key: &str) -> Result<Self, Problem> {
        match self.values.get(key).unwrap_or(&Value::Null) {
            Value::Object(values) => Ok(Self::new(self.document, self.path_to(key), values)),
            other => Err(self.locate(key, Problem::expected("a table", other))),
        }
    }

    pub fn tables(&mut self, key: &'static str) -> Result<Vec<Self>, Problem> {
        let Some(value) = self.value(key) else { return Ok(Vec::new()) };
        let not_tables = |found| {
            let problem = Problem::expected("an array of tables", found);
            self.locate(key, problem.with_hint("in TOML, start each with doubled brackets: [[…]]"))
        };
        let elements = value.as_array().ok_or_else(|| not_tables(value))?;
        let table = |(index, element): (usize, &'a Value)| {
            let values = element.as_object().ok_or_else(|| not_tables(element))?;
            let path = [self.path_to(key), vec![Step::Index(index)]].concat();
            Ok(Self::new(self.document, path, values))
        };
        elements.iter().enumerate().map(table).collect()
    }

    /// Accepts keys that have no effect here.
    pub fn ignore(&mut self, keys: &[&'static str]) {
        self.known.extend(keys);
    }

    pub fn refuse_unknown(&self) -> Result<(), Problem> {
        self.unknown().next().map_or(Ok(()), |key| Err(self.unknown_key(key, "unknown key")))
    }

    pub fn warn_unknown(&self) {
        for key in self.unknown() {
            self.document.warn(|| self.unknown_key(key, "unknown key, ignored"));
        }
    }

    pub fn missing(&self, key: &str) -> Problem {
        let hint = match text::closest(key, self.unknown()) {
            Some(typed) => format!("is `{typed}` meant to be `{key}`?"),
            None => format!("add `{key}`"),
        };
        self.locate(key, Problem::new("required, but missing").with_hint(hint))
    }

    /// Gives a problem the line and full name of one of this table's keys.
    pub fn locate(&self, key: &str, problem: Problem) -> Problem {
        let path = self.path_to(key);
        let mut name = String::new();
        for step in &path {
            let _ = match step {
                Step::Key(key) if name.is_empty() => write!(name, "{}", text::shorten(key, 60)),
                Step::Key(key) => write!(name, ".{}", text::shorten(key, 60)),
                Step::Index(index) => write!(name, "[{index}]"),
            };
        }
        Problem { line: self.document.line_of(&path), key: Some(name), ..problem }
    }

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

    fn value(&mut self, key: &'static str) -> Option<&'a Value> {
        self.known.push(key);
        self.values.get(key).filter(|value| !value.is_null())
    }

    fn path_to(&self, key: &str) -> Vec<Step> {
        [&self.path[..], &[Step::Key(key.to_owned())]].concat()
    }
}
