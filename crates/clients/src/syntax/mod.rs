//! Reads a client's file as a value, and changes its text as little as another value takes.

mod jsonc;
mod toml;

use std::path::Path;

use serde_json::{Map, Value};
use stockade_document::{Document, Problem};

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Jsonc,
    Toml,
}

impl Syntax {
    pub(crate) fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) {
            Self::Toml
        } else {
            Self::Jsonc
        }
    }

    /// Always an object, which for an empty file is empty.
    pub(crate) fn parse(self, text: &str) -> Result<Value, Problem> {
        match self {
            Self::Toml => Ok(Document::toml(text.as_bytes())?.root().to_json()),
            Self::Jsonc => match jsonc::parse(text)? {
                Value::Null => Ok(Map::new().into()),
                object @ Value::Object(_) => Ok(object),
                other => Err(Problem::expected("an object", &other)),
            },
        }
    }

    /// `None` unless the new text reads back as `wanted`.
    pub(crate) fn make_equal(self, text: &str, wanted: &Value) -> Option<String> {
        let old = self.parse(text).ok()?;
        let (from, to) = (old.as_object()?, wanted.as_object()?);
        let edited = match self {
            _ if from == to => text.to_owned(),
            Self::Jsonc => jsonc::make_equal(text, from, to)?,
            Self::Toml => toml::make_equal(text, from, to)?,
        };
        (self.parse(&edited).ok()? == *wanted).then_some(edited)
    }
}

/// Those of `before` that are not in `after`.
fn lost(mut before: Vec<String>, after: Vec<String>) -> Vec<String> {
    for kept in after {
        before.iter().position(|comment| *comment == kept).map(|at| before.remove(at));
    }
    before
}
