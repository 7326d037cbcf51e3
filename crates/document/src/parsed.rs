//! A parsed file, which can tell the line of each of its values.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toml_edit::Item;

use crate::encoding::decode;
use crate::problem::{Problem, line_at};

/// More than this many say nothing new, and finding each one's line takes time.
const MOST_WARNINGS: usize = 50;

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
            // Only the message: the parser's own rendering quotes the line, secrets and all.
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

    pub(crate) fn warn(&self, problem: impl FnOnce() -> Problem) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MOST_WARNINGS {
            warnings.push(problem());
        }
    }

    /// The line of the value at `path`, or of the nearest thing above it that exists.
    pub(crate) fn line_of(&self, path: &[Step]) -> Option<usize> {
        let (text, offset) = match &self.source {
            Source::Toml(parsed) => (parsed.raw(), toml_offset(parsed.as_item(), path)?),
            Source::Json(text) => (text.as_str(), json_offset(text, path)),
        };
        Some(line_at(text.as_bytes(), offset))
    }
}

fn toml_offset(mut item: &Item, path: &[Step]) -> Option<usize> {
    let mut offset = None;
    for step in path {
        let (key_span, next) = match step {
            Step::Key(key) => match item.as_table_like().and_then(|t| t.get_key_value(key)) {
                Some((key, next)) => (key.span(), Some(next)),
                None => (None, None),
            },
            Step::Index(index) => (None, item.get(*index)),
        };
        let Some(next) = next else { break };
        offset = key_span.or(next.span()).map(|span| span.start).or(offset);
        item = next;
    }
    offset
}

fn json_offset(text: &str, path: &[Step]) -> usize {
    let mut inner = text;
    for step in path {
        let next = match step {
            Step::Key(key) => serde_json::from_str::<HashMap<String, &RawValue>>(inner)
                .ok()
                .and_then(|object| object.get(key).copied()),
            Step::Index(index) => serde_json::from_str::<Vec<&RawValue>>(inner)
                .ok()
                .and_then(|array| array.get(*index).copied()),
        };
        let Some(next) = next else { break };
        inner = next.get();
    }
    inner.as_ptr().addr() - text.as_ptr().addr()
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
        // JSON has no such number, and `null` would read as a key left out.
        Toml::Float(number) => number.value().to_string().into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(values) => values.iter().map(value_to_json).collect(),
        Toml::InlineTable(table) => table_to_json(table).into(),
    }
}
