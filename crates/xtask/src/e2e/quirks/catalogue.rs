//! Reads `catalogue.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use crate::system::repository;

pub(super) struct Case {
    pub(super) name: String,
    pub(super) is_quick: bool,
    /// The steps that differ for some client, each with its outcome through Stockade.
    pub(super) differs: BTreeMap<String, String>,
    /// The whole table, for the server.
    pub(super) table: Value,
}

impl Case {
    pub(super) fn runs_on(&self, server: &str) -> bool {
        self.table["on"].as_array().is_none_or(|servers| servers.contains(&server.into()))
    }
}

pub(super) fn folder() -> PathBuf {
    repository().join("crates/xtask/fixtures/quirks")
}

pub(super) fn read() -> Vec<Case> {
    let text = std::fs::read_to_string(folder().join("catalogue.toml")).unwrap();
    let document: DocumentMut = text.parse().unwrap();
    let mut cases = Vec::new();
    for (name, item) in document.iter() {
        let table = to_json(item);
        let differs: Option<_> = serde_json::from_value(table["differs"].clone()).unwrap();
        assert_eq!(differs.is_some(), table["reason"].is_string(), "{name}: `differs`, `reason`");
        let is_quick = table["quick"] == true;
        let differs = differs.unwrap_or_default();
        cases.push(Case { name: name.to_owned(), is_quick, differs, table });
    }
    cases
}

fn to_json(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, to_json(item))).collect();
    }
    if let Some(array) = item.as_array() {
        return array.iter().map(|text| text.as_str().unwrap()).collect();
    }
    match (item.as_bool(), item.as_integer()) {
        (Some(flag), _) => flag.into(),
        (_, Some(number)) => number.into(),
        _ => item.as_str().unwrap().into(),
    }
}
