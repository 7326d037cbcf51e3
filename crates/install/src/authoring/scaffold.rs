//! Writes a new oracle's crate, or a new marketplace's repository.

use std::path::Path;

use stockade_manifest::oracle::review::{CHECKLIST, FURTHER_CHECKLIST};
use stockade_store::file;

use crate::marketplace::Error;

macro_rules! templates {
    ($folder:literal: $($path:literal = $template:literal),+ $(,)?) => {
        [$(($path, include_str!(concat!("../../templates/", $folder, "/", $template)))),+]
    };
}

pub(super) const CARGO_CONFIG: &str = include_str!("../../templates/oracle/cargo-config.toml");

/// The SDK is on no registry, so each oracle has a copy.
pub(super) fn sdk_files() -> impl Iterator<Item = (String, String)> {
    let manifest = include_str!("../../templates/oracle/sdk.toml")
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    let sources = stockade_oracle_sdk::SOURCES
        .map(|(name, text)| (format!("sdk/src/{name}"), text.to_owned()));
    let others = [
        ("sdk/Cargo.toml", manifest),
        ("sdk/rustfmt.toml", "disable_all_formatting = true\n".to_owned()),
    ];
    sources.into_iter().chain(others.map(|(path, text)| (path.to_owned(), text)))
}

pub fn new_oracle(folder: &Path, name: &str) -> Result<(), Error> {
    let files = templates! { "oracle":
        "Cargo.toml" = "package.toml",
        ".cargo/config.toml" = "cargo-config.toml",
        ".gitignore" = "gitignore",
        "plugin.toml" = "plugin.toml",
        "src/main.rs" = "main.rs",
        "tests/contract.rs" = "contract.rs",
        "testdata/expected.toml" = "expected.toml",
    };
    let fixtures = [
        ("testdata/ended.txt", "one\ntwo\n"),
        ("testdata/open.txt", "one\ntwo"),
        ("testdata/binary", "\0"),
    ];
    let package = format!("oracle-{}", name.replace('.', "-"));
    let filled = |(path, text): (&str, &str)| {
        (path.to_owned(), text.replace("@NAME@", name).replace("@PACKAGE@", &package))
    };
    write_all(folder, files.into_iter().chain(fixtures).map(filled).chain(sdk_files()))
}

pub fn new_marketplace(folder: &Path, name: &str) -> Result<(), Error> {
    let files = templates! { "marketplace":
        "marketplace.toml" = "marketplace.toml",
        "README.md" = "readme.md",
        "REVIEW.md" = "review.md",
        ".gitignore" = "gitignore",
        ".github/workflows/pull-request.yml" = "pull-request.yml",
        ".github/workflows/release.yml" = "release.yml",
    };
    let [common, further] = [CHECKLIST, FURTHER_CHECKLIST]
        .map(|items| items.iter().map(|item| format!("- [ ] {item}\n")).collect::<String>());
    let filled = |(path, text): (&str, &str)| {
        (
            path.to_owned(),
            text.replace("@NAME@", name)
                .replace("@CHECKLIST@\n", &common)
                .replace("@FURTHER@\n", &further),
        )
    };
    write_all(folder, files.into_iter().chain([("oracles/.gitkeep", "")]).map(filled))
}

fn write_all(
    folder: &Path,
    mut files: impl Iterator<Item = (String, String)>,
) -> Result<(), Error> {
    if file::entries(folder).iter().any(|entry| !entry.ends_with(".git")) {
        return Err(Error::new(
            format!("`{}` exists already, and is not empty", folder.display()),
            "choose another name",
        ));
    }
    Ok(files
        .try_for_each(|(path, text)| file::write_public(&folder.join(path), text.as_bytes()))?)
}
