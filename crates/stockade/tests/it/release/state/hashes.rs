//! Derives again the stored hashes that cover a temporary folder or a port.
//!
//! A restored home is in another folder and uses other ports, so those hashes have to change. They
//! are derived here by the formats of 0.1.0, from the JSON that the release itself stored, and with
//! none of the product's code. Each formula is first applied to the saved text, where it must give
//! the hash that the release wrote. A binary that hashes an entry differently therefore disagrees
//! with the restored files, just as it would with a user's.
//!
//! The hashes of code, of plugins' manifests, of imported entries and of the audit chain cover no
//! text that is replaced, so they stay as the release wrote them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::fixture::Replacements;
use crate::release::sha256_hex;

/// `replacements` has the moved locations, and gains the hashes that depend on them.
pub(super) fn add_replacements(saved_home: &Path, replacements: &mut Replacements) {
    let data = saved_home.join(".local/share/stockade");

    for path in files_in(&data.join("addons/receipts")) {
        for receipt in read_json(&path)["installs"].as_array().unwrap() {
            let saved = &receipt["record"]["wiring"];
            let restored = serde_json::from_str(&replacements.apply(&saved.to_string())).unwrap();

            assert_eq!(receipt["record"]["content_hash"], content_hash(saved), "in {path:?}");
            replacements.add(content_hash(saved), content_hash(&restored));

            // An addon that has never been started has no record of its tools.
            let records = data.join("addons/tools").join(saved["name"].as_str().unwrap());
            if records.exists() {
                let record = records.join(format!("{}.json", tool_record_name(saved)));
                assert!(record.exists(), "there is no {record:?}");
                replacements.add(tool_record_name(saved), tool_record_name(&restored));
            }
        }
    }

    for path in files_in(&data.join("clients/edits")) {
        let edit = read_json(&path);
        let saved = edit["path"].as_str().unwrap();
        assert!(path.ends_with(format!("{}.json", short_hash(saved))), "{path:?} is misnamed");
        replacements.add(short_hash(saved), short_hash(&replacements.apply(saved)));
    }
}

/// The hash of the approved entry as compact JSON, with its keys in the stored order.
fn content_hash(entry: &Value) -> String {
    sha256_hex(entry.to_string())
}

/// The name of the file with an entry's approved tools: a hash of what decides which tools it has.
fn tool_record_name(entry: &Value) -> String {
    let field = |name: &str, default: Value| entry.get(name).cloned().unwrap_or(default);
    let identity = json!([
        field("version", json!("")),
        entry["transport"],
        field("command", json!("")),
        field("args", json!([])),
        field("env", json!({})),
        field("binary_sha256", Value::Null),
        field("url", json!("")),
    ]);
    short_hash(&identity.to_string())
}

fn short_hash(text: &str) -> String {
    sha256_hex(text)[..16].to_owned()
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}
