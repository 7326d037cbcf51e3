//! The docs name only what exists.

use std::fs;
use std::path::{Path, PathBuf};

use stockade_store::file::entries;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn sources(path: &Path) -> String {
    match path.extension() {
        Some(ending) if ending == "rs" => fs::read_to_string(path).unwrap(),
        _ => entries(path).iter().map(|entry| sources(entry)).collect(),
    }
}

#[test]
fn every_guarantee_names_a_test_that_exists() {
    let (code, page) =
        (sources(&root().join("crates")), fs::read_to_string(root().join("SECURITY.md")).unwrap());
    let is_numbered =
        |line: &&str| line.starts_with("| ") && line[2..].starts_with(char::is_numeric);
    let guarantees: Vec<_> = page.lines().filter(is_numbered).collect();
    assert!(!guarantees.is_empty());
    for guarantee in guarantees {
        let tests: Vec<_> =
            guarantee.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        let exists = |test: &&str| code.contains(&format!("fn {test}("));
        assert!(!tests.is_empty() && tests.iter().all(exists), "{guarantee}");
    }
}
