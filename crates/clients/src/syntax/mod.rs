//! Reads a client's file as a JSON value, and writes a changed value back with as few changes to
//! the text as possible. Nothing here does any I/O.

mod comments;
mod jsonc;
mod toml;

use std::path::Path;

use serde_json::{Map, Value};
use stockade_document::{Document, Problem};

#[derive(Debug, Clone, Copy)]
pub enum Syntax {
    /// JSON with comments and trailing commas.
    Jsonc,
    Toml,
}

impl Syntax {
    /// Tells a file's syntax from its extension.
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            Self::Toml
        } else {
            Self::Jsonc
        }
    }

    /// Parses a document, which is always an object. An empty text is an empty object.
    pub fn parse(self, text: &str) -> Result<Value, Problem> {
        match self {
            Self::Toml => Ok(Document::toml(text.as_bytes())?.root().to_json()),
            Self::Jsonc => match jsonc::parse(text)? {
                Value::Null => Ok(Map::new().into()),
                object @ Value::Object(_) => Ok(object),
                other => Err(Problem::expected("an object", &other)),
            },
        }
    }

    /// Changes `text` so that it holds `wanted`, and keeps its comments and layout. `None` unless
    /// the new text parses to exactly `wanted`.
    pub fn rewrite(self, text: &str, wanted: &Value) -> Option<String> {
        let document = self.parse(text).ok()?;
        if document == *wanted {
            return Some(text.to_owned());
        }
        let old = document.as_object()?;
        let new = wanted.as_object()?;
        let rewritten = match self {
            Self::Jsonc => jsonc::rewrite(text, old, new)?,
            Self::Toml => toml::rewrite(text, old, new)?,
        };
        if self.parse(&rewritten).ok()? == *wanted { Some(rewritten) } else { None }
    }
}
