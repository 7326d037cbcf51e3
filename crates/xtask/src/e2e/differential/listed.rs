//! Reads `differences.toml`.

use std::collections::BTreeMap;

use toml_edit::{DocumentMut, Table};

use super::mode::Mode;
use crate::system::repository;

/// Returns the cases of one check that differ in a mode, each with a part of its confined result.
pub(super) fn listed_differences(check: &str, mode: Mode, abi: i64) -> BTreeMap<String, String> {
    let path = repository().join("crates/xtask/fixtures/differential/differences.toml");
    let document: DocumentMut = std::fs::read_to_string(path).unwrap().parse().unwrap();
    let mut listed = BTreeMap::new();
    for entry in document["difference"].as_array_of_tables().unwrap() {
        assert!(entry.contains_key("reason"), "a difference has no reason:\n{entry}");
        if applies(entry, mode, abi) {
            for case in texts(entry, check) {
                listed.insert(case.to_owned(), entry["gives"].as_str().unwrap().to_owned());
            }
        }
    }
    listed
}

fn applies(entry: &Table, mode: Mode, abi: i64) -> bool {
    let makers = texts(entry, "namespaces");
    let first_abi_without = entry.get("below_abi").map(|item| item.as_integer().unwrap());
    (makers.is_empty() || makers.contains(&mode.namespaces))
        && first_abi_without.is_none_or(|first| abi < first)
}

fn texts<'a>(entry: &'a Table, key: &str) -> Vec<&'a str> {
    let Some(item) = entry.get(key) else { return Vec::new() };
    item.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}
