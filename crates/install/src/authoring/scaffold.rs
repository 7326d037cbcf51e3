//! Writes a new oracle's crate, or a new marketplace's repository.

use std::path::Path;

use stockade_manifest::oracle::review::{CHECKLIST, INPUTS_CHECKLIST};
use stockade_store::file;
use stockade_types::{MarketplaceName, OracleName};

use super::AuthoringError;
use crate::marketplace::Error;

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../templates/", $path))
    };
}

const CARGO_CONFIG: (&str, &str) = (".cargo/config.toml", template!("oracle/cargo-config.toml"));

/// Each file's path in a new oracle's folder, and its content.
const ORACLE_FILES: &[(&str, &str)] = &[
    ("Cargo.toml", template!("oracle/package.toml")),
    CARGO_CONFIG,
    (".gitignore", template!("oracle/gitignore")),
    ("plugin.toml", template!("oracle/plugin.toml")),
    ("src/main.rs", template!("oracle/main.rs")),
    ("tests/contract.rs", template!("oracle/contract.rs")),
    ("testdata/expected.toml", template!("oracle/expected.toml")),
    ("testdata/ended.txt", "one\ntwo\n"),
    ("testdata/open.txt", "one\ntwo"),
    ("testdata/binary", "\0"),
];

/// Each file's path in a new marketplace's folder, and its content.
const MARKETPLACE_FILES: &[(&str, &str)] = &[
    ("marketplace.toml", template!("marketplace/marketplace.toml")),
    ("README.md", template!("marketplace/readme.md")),
    ("REVIEW.md", template!("marketplace/review.md")),
    (".gitignore", template!("marketplace/gitignore")),
    (".github/workflows/pull-request.yml", template!("marketplace/pull-request.yml")),
    (".github/workflows/release.yml", template!("marketplace/release.yml")),
    ("oracles/.gitkeep", ""),
];

pub fn new_oracle(folder: &Path, name: &OracleName) -> Result<(), Error> {
    check_empty(folder)?;
    let package = format!("oracle-{}", name.replace('.', "-"));
    for (path, template) in ORACLE_FILES {
        let text = template.replace("@NAME@", name).replace("@PACKAGE@", &package);
        file::write_public(&folder.join(path), text.as_bytes())?;
    }
    for (path, text) in sdk_files() {
        file::write_public(&folder.join(path), text.as_bytes())?;
    }
    Ok(())
}

pub fn new_marketplace(folder: &Path, name: &MarketplaceName) -> Result<(), Error> {
    check_empty(folder)?;
    let checklist = markdown_checklist(CHECKLIST);
    let inputs_checklist = markdown_checklist(INPUTS_CHECKLIST);
    for (path, template) in MARKETPLACE_FILES {
        let text = template
            .replace("@NAME@", name)
            .replace("@CHECKLIST@\n", &checklist)
            .replace("@FURTHER@\n", &inputs_checklist);
        file::write_public(&folder.join(path), text.as_bytes())?;
    }
    Ok(())
}

/// Whether a file is the SDK or the Cargo config, exactly as [`new_oracle`] writes that file. Such
/// a file needs no review.
pub(super) fn is_generated(relative: &Path, bytes: &[u8]) -> bool {
    let is_same = |path: &str, text: &str| Path::new(path) == relative && text.as_bytes() == bytes;
    let (config_path, config_text) = CARGO_CONFIG;
    is_same(config_path, config_text) || sdk_files().iter().any(|(path, text)| is_same(path, text))
}

/// Returns the path and the content of each file of the SDK. The SDK is in no registry, so each
/// oracle gets a copy.
fn sdk_files() -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (name, text) in stockade_oracle_sdk::SOURCES {
        files.push((format!("sdk/src/{name}"), text.to_owned()));
    }
    let manifest = template!("oracle/sdk.toml").replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    files.push(("sdk/Cargo.toml".to_owned(), manifest));
    files.push(("sdk/rustfmt.toml".to_owned(), "disable_all_formatting = true\n".to_owned()));
    files
}

fn markdown_checklist(items: &[&str]) -> String {
    items.iter().map(|item| format!("- [ ] {item}\n")).collect()
}

/// A folder that is missing, or that holds only `.git`, counts as empty.
fn check_empty(folder: &Path) -> Result<(), AuthoringError> {
    if file::entries(folder).iter().any(|path| !path.ends_with(".git")) {
        return Err(AuthoringError::FolderNotEmpty(folder.to_owned()));
    }
    Ok(())
}
