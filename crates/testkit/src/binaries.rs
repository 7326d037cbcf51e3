//! The workspace's binaries: built on demand, or taken from the folder in `STOCKADE_TEST_BINARIES`
//! on a machine that has no Cargo.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

pub fn prebuilt(binary: &str) -> Option<PathBuf> {
    std::env::var_os("STOCKADE_TEST_BINARIES").map(|folder| PathBuf::from(folder).join(binary))
}

pub fn cargo_build(binary: &str, profile: &str) -> PathBuf {
    // With the workspace's features, a helper shares the tests' build of its dependencies.
    let scope = if binary == "stockade" { "--package=stockade" } else { "--workspace" };
    prebuilt(binary)
        .unwrap_or_else(|| cargo(&["build", "--profile", profile, scope, "--bin", binary], binary))
}

pub fn build_rogue() -> PathBuf {
    let words = [
        "rustc",
        "--package",
        "stockade-sandbox",
        "--example",
        "rogue-oracle",
        "--",
        "-Ctarget-feature=+crt-static",
    ];
    prebuilt("rogue-oracle").unwrap_or_else(|| cargo(&words, "rogue-oracle"))
}

/// Builds as `cargo test --workspace` does, so that nothing is compiled twice.
pub fn build_test(name: &str) -> PathBuf {
    cargo(&["test", "--workspace", "--no-run"], name)
}

fn cargo(words: &[&str], target: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([words[0], "--quiet", "--message-format=json-render-diagnostics"]).args(&words[1..]);
    let built =
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output().unwrap();
    assert!(built.status.success(), "could not build {target}");
    let messages = String::from_utf8(built.stdout).unwrap();
    let messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut own = messages.filter(|message| message["target"]["name"] == target);
    own.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
}
