//! Scans the dependencies in `Cargo.toml` and `Cargo.lock`.

use serde_json::Value;
use stockade_document::Document;

use crate::authoring::Finding;
use crate::forms::json::members;

/// The crates that reach the network or load code. An indirect dependency counts too.
const NETWORK_CRATES: &[&str] = &[
    "curl",
    "hyper",
    "isahc",
    "libloading",
    "mio",
    "reqwest",
    "socket2",
    "ureq",
    "attohttpc",
    "minreq",
];
/// The crates that make system calls. Many parsers use them, so only a direct dependency counts.
const SYSTEM_CRATES: &[&str] = &[
    "libc",
    "nix",
    "rustix",
    "syscalls",
    "linux-raw-sys",
    "tokio",
    "async-std",
    "duct",
    "subprocess",
];

/// Returns the findings. `None` if the source does not parse.
pub(super) fn scan_manifest(file: &str, source: &str) -> Option<Vec<Finding>> {
    let manifest = Document::toml(source.as_bytes()).ok()?.root().to_json();
    let mut findings = Vec::new();
    for (key, dependency) in dependency_tables(&manifest).into_iter().flat_map(members) {
        // `package` gives the real name of a dependency that is renamed.
        let name = dependency["package"].as_str().unwrap_or(key);
        if SYSTEM_CRATES.contains(&name) || NETWORK_CRATES.contains(&name) {
            let message = format!("it depends on `{name}`");
            findings.push(Finding::new("forbidden_dependency", file, message));
        } else if can_change_after_review(dependency) {
            let message = format!("`{name}` is not held to a version, a revision or this folder");
            findings.push(Finding::new("unpinned_dependency", file, message));
        }
    }
    if let Some(script) = manifest["package"]["build"].as_str() {
        let message = format!("`{script}` runs unconfined, on whoever builds the oracle");
        findings.push(Finding::new("build_script", file, message));
    }
    Some(findings)
}

/// Returns the findings. `None` if the source does not parse.
pub(super) fn scan_lockfile(file: &str, source: &str) -> Option<Vec<Finding>> {
    let packages = Document::toml(source.as_bytes()).ok()?.value("package");
    let mut findings = Vec::new();
    for package in packages.as_array()? {
        if let Some(name) = package["name"].as_str()
            && NETWORK_CRATES.contains(&name)
        {
            let message = format!("`{name}` is among its dependencies");
            findings.push(Finding::new("forbidden_dependency", file, message));
        }
    }
    Some(findings)
}

/// Lists every table that can bring a crate into the build.
fn dependency_tables(manifest: &Value) -> Vec<&Value> {
    let mut sections = vec![manifest, &manifest["workspace"]];
    sections.extend(members(&manifest["target"]).map(|(_, section)| section));

    let mut tables = Vec::new();
    for section in sections {
        tables.push(&section["dependencies"]);
        tables.push(&section["build-dependencies"]);
    }
    tables.extend(members(&manifest["patch"]).map(|(_, table)| table));
    tables.push(&manifest["replace"]);
    tables
}

fn can_change_after_review(dependency: &Value) -> bool {
    let follows_branch = dependency["git"].is_string() && dependency["rev"].is_null();
    let takes_any_version = *dependency == "*" || dependency["version"] == "*";
    let path = dependency["path"].as_str();
    let is_outside_folder = path.is_some_and(|path| path.starts_with('/') || path.contains(".."));
    follows_branch || takes_any_version || is_outside_folder
}
