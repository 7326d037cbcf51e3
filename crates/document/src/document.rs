//! A TOML or JSON file, ready to be read key by key.

use serde_json::Value;

use crate::parsed::Parsed;
use crate::problem::Problem;
use crate::table::Table;

pub struct Document(Parsed);

impl Document {
    pub fn toml(bytes: &[u8]) -> Result<Self, Problem> {
        Parsed::toml(bytes).map(Self)
    }

    pub fn json(bytes: &[u8]) -> Result<Self, Problem> {
        Parsed::json(bytes).map(Self)
    }

    pub fn root(&self) -> Table<'_> {
        Table::new(&self.0, Vec::new(), &self.0.root)
    }

    /// Returns a top-level value as it was written, or null if the key is absent.
    pub fn value(&self, key: &str) -> Value {
        self.0.root.get(key).cloned().unwrap_or_default()
    }

    /// Lists the elements of a top-level array, so that they can be rewritten before they are read.
    pub fn array_mut(&mut self, key: &str) -> impl Iterator<Item = &mut Value> {
        self.0.root.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
    }

    /// Returns all of the file as it was written.
    pub fn whole(&self) -> Value {
        self.0.root.clone().into()
    }

    /// Returns the warnings that were raised while the document's tables were read.
    pub fn into_warnings(self) -> Vec<Problem> {
        self.0.into_warnings()
    }
}

/// Refuses a file whose format version is newer than `known`.
pub fn check_format(found: u64, known: u64) -> Result<(), Problem> {
    if (1..=known).contains(&found) {
        return Ok(());
    }
    Err(Problem::new(format!("format {found} is unknown to this Stockade, which reads {known}"))
        .with_hint("upgrade Stockade"))
}
