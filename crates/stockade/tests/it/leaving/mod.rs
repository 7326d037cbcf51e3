//! `disconnect --all` and `uninstall`. `cargo xtask e2e leaving` has the real memory server and keyring.

mod clients;
mod purge;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;
use stockade_testkit::World;

use crate::clients::{CURSOR, servers};

const DATA: &str = "~/.local/share/stockade";
const TOKEN: &str = "walnut-7731-marmalade";

/// Gives Cursor a server `one`, which has a secret.
fn write_cursor(w: &World) -> String {
    w.write(
        CURSOR,
        &servers(json!({ "one": { "command": "MOCK", "env": { "API_TOKEN": TOKEN } } })),
    );
    w.read(CURSOR)
}

/// Compares the home with an earlier snapshot, and names the paths that differ.
#[track_caller]
fn assert_home_is(w: &World, expected: &BTreeMap<PathBuf, Vec<u8>>) {
    let mut found = w.snapshot();
    // The mock counts its starts in its HOME, which is state like any other.
    let is_count = |path: &PathBuf| path.is_dir() || path.ends_with("starts");
    found.retain(|path, _| !(path.starts_with(w.path("~/mcp-server-data")) && is_count(path)));
    let all = found.keys().chain(expected.keys());
    let differing: Vec<_> = all.filter(|path| found.get(*path) != expected.get(*path)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}
