//! A parsed file, which can tell the line of each of its values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toml_edit::Item;

use crate::encoding::decode;
use crate::problem::{Problem, line_at};

/// Further warnings would say nothing new, and finding the line of each takes time.
const MAX_WARNINGS: usize = 50;

pub(crate) struct Parsed {
    pub(crate) root: Map<String, Value>,
    source: Source,
    warnings: RefCell<Vec<Problem>>,
}

enum Source {
    Toml(Box<toml_edit::Document<String>>),
    Json(String),
}

/// One step from a document's root toward a value.
#[derive(Debug, Clone)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

impl Parsed {
    pub(crate) fn toml(bytes: &[u8]) -> Result<Self, Problem> {
        let text = decode(bytes)?;
        let parsed = toml_edit::Document::parse(text.clone()).map_err(|error| {
            // Only the message is used, since the full error quotes the line with any secret in it.
            let offset = error.span().map(|span| span.start);
            Problem::syntax("TOML", error.message(), &text, offset)
        })?;
        let root = table_to_json(parsed.as_table());
        Ok(Self { root, source: Source::Toml(Box::new(parsed)), warnings: RefCell::default() })
    }

    pub(crate) fn json(bytes: &[u8]) -> Result<Self, Problem> {
        let text = decode(bytes)?;
        let root = serde_json::from_str(&text).map_err(|error| Problem::json(&error))?;
        if let Err(stockade_json::Error::RepeatedKey { offset }) =
            stockade_json::check_unique_keys(&text)
        {
            let problem = Problem::new("a key is repeated, and only one of its values could count");
            return Err(problem
                .at_line(Some(line_at(text.as_bytes(), offset)))
                .with_hint("join the two"));
        }
        Ok(Self { root, source: Source::Json(text), warnings: RefCell::default() })
    }

    pub(crate) fn into_warnings(self) -> Vec<Problem> {
        self.warnings.into_inner()
    }

    /// Records a warning. `problem` is not called once there are [`MAX_WARNINGS`].
    pub(crate) fn warn(&self, problem: impl FnOnce() -> Problem) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS {
            warnings.push(problem());
        }
    }

    /// Finds the line of the value at `path` or, if that is absent, of its nearest ancestor.
    pub(crate) fn line_of(&self, path: &[Step]) -> Option<usize> {
        let (text, offset) = match &self.source {
            Source::Toml(parsed) => (parsed.raw(), toml_offset(parsed.as_item(), path)?),
            Source::Json(text) => (text.as_str(), json_offset(text, path)),
        };
        Some(line_at(text.as_bytes(), offset))
    }
}

fn toml_offset(root: &Item, path: &[Step]) -> Option<usize> {
    let mut item = root;
    let mut offset = None;
    for step in path {
        let Some((child, span)) = toml_child(item, step) else { break };
        if let Some(span) = span {
            offset = Some(span.start);
        }
        item = child;
    }
    offset
}

/// Takes one step down. The span is that of the child's key, or else that of the child itself.
fn toml_child<'a>(item: &'a Item, step: &Step) -> Option<(&'a Item, Option<Range<usize>>)> {
    match step {
        Step::Key(key) => {
            let (key, child) = item.as_table_like()?.get_key_value(key)?;
            Some((child, key.span().or(child.span())))
        }
        Step::Index(index) => {
            let child = item.get(*index)?;
            Some((child, child.span()))
        }
    }
}

fn json_offset(text: &str, path: &[Step]) -> usize {
    let mut value = text;
    for step in path {
        let Some(child) = json_child(value, step) else { break };
        value = child;
    }
    // `value` is a slice of `text`, so the distance between their addresses is its offset.
    value.as_ptr().addr() - text.as_ptr().addr()
}

/// Takes one step down, and returns the part of `json` that holds the child.
fn json_child<'a>(json: &'a str, step: &Step) -> Option<&'a str> {
    let child: &RawValue = match step {
        Step::Key(key) => serde_json::from_str::<HashMap<String, _>>(json).ok()?.remove(key)?,
        Step::Index(index) => serde_json::from_str::<Vec<_>>(json).ok()?.into_iter().nth(*index)?,
    };
    Some(child.get())
}

fn table_to_json(table: &dyn toml_edit::TableLike) -> Map<String, Value> {
    let convert = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => value_to_json(value),
        Item::Table(table) => table_to_json(table).into(),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_to_json(table)).collect(),
    };
    table.iter().map(|(key, item)| (key.to_owned(), convert(item))).collect()
}

fn value_to_json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        // JSON has neither infinity nor NaN, and `null` would read as a key that was left out.
        Toml::Float(number) => number.value().to_string().into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(values) => values.iter().map(value_to_json).collect(),
        Toml::InlineTable(table) => table_to_json(table).into(),
    }
}
