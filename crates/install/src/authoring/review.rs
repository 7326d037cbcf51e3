//! The part of an oracle's review that a machine can do. It runs none of the oracle's code.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use stockade_launch::oracle::{Catalog, read_manifest};
use stockade_policy::oracle::review::{CHECKLIST, FURTHER_CHECKLIST, Objection, objections};
use stockade_policy::oracle::{CASES_FILE, OracleManifest, parse_version};
use stockade_policy::plugin::FILE_NAME;
use stockade_store::{Error as StoreError, file};

use super::{exercise, scaffold, sources};
use crate::marketplace::Error;

const LARGEST_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub place: String,
    pub message: String,
}

#[derive(Debug, Serialize)]
pub struct Review {
    pub name: String,
    pub version: String,
    /// The earlier version that the version rule was checked against.
    pub compared_with: Option<String>,
    pub findings: Vec<Finding>,
    /// What is left for a person.
    pub checklist: Vec<&'static str>,
}

/// Without `previous`, the version rule is checked against the oracle's tags in git.
pub fn review(
    catalog: &Catalog,
    folder: &Path,
    previous: Option<OracleManifest>,
) -> Result<Review, Error> {
    let (manifest, mut findings) = (read_manifest(folder)?.0, Vec::new());
    let mut found = |code, place: &str, message: String| {
        findings.push(Finding { code, place: place.to_owned(), message })
    };
    objections(&manifest)
        .into_iter()
        .for_each(|Objection { code, message }| found(code, FILE_NAME, message));
    if catalog.is_bundled(&manifest.name) {
        found(
            "bundled_name",
            FILE_NAME,
            "a bundled oracle has this name, so nobody could install it".into(),
        );
    }
    let previous = previous.or_else(|| tagged(folder, &manifest));
    if let Some(Err(problem)) =
        previous.as_ref().map(|previous| manifest.check_version_rule(previous))
    {
        found("version_rule", FILE_NAME, problem.message);
    }
    match exercise::cases(folder) {
        Err(StoreError::Invalid { problem, .. }) => {
            found("fixtures", CASES_FILE, problem.to_string())
        }
        Err(_) => found("fixtures", CASES_FILE, "it cannot be read".into()),
        Ok(_) => {}
    }
    let has = |name| folder.join(name).exists();
    if has("Cargo.toml") && !has("Cargo.lock") {
        found(
            "unpinned_dependency",
            "Cargo.lock",
            "it is missing; `stockade oracle test` writes it".into(),
        );
    }

    let mut checklist = CHECKLIST.to_vec();
    checklist.extend(
        FURTHER_CHECKLIST
            .iter()
            .filter(|_| !manifest.meaning.inputs.is_empty() || manifest.meaning.detail),
    );
    if !has("Cargo.toml") && !has("go.mod") {
        checklist.push("It has no code for the network, processes or system calls. Only Rust and Go were checked for that.");
    }
    let sdk: Vec<_> = scaffold::sdk_files().collect();
    let mut sdk_differs = false;
    for place in files_in(folder) {
        if folder.join(&place).is_symlink() {
            findings.push(Finding {
                code: "link",
                place: place.display().to_string(),
                message: "it is a link, whose target is not under review".into(),
            });
        } else if let Some((_, own)) = sdk.iter().find(|(path, _)| Path::new(path) == place) {
            sdk_differs |=
                file::read(&folder.join(&place), LARGEST_SOURCE_BYTES)? != own.as_bytes();
        } else if place != Path::new("plugin")
            && !place.starts_with("testdata")
            && !place.starts_with("tests")
        {
            findings.extend(sources::check(
                &place,
                &file::read(&folder.join(&place), LARGEST_SOURCE_BYTES)?,
            ));
        }
    }
    checklist.extend(
        sdk_differs.then_some(
            "`sdk/` differs from this Stockade's SDK, and every difference is harmless.",
        ),
    );
    let (name, version) = (manifest.name, manifest.version);
    Ok(Review {
        name,
        version,
        compared_with: previous.map(|previous| previous.version),
        findings,
        checklist,
    })
}

/// Relative to `folder`, and without what a build leaves there.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut waiting) = (Vec::new(), file::entries(folder));
    waiting
        .retain(|entry| !["target", "failures", ".git"].iter().any(|name| entry.ends_with(name)));
    while let Some(entry) = waiting.pop() {
        match entry.is_dir() && !entry.is_symlink() {
            true => waiting.extend(file::entries(&entry)),
            false => files.extend(entry.strip_prefix(folder).ok().map(Path::to_owned)),
        }
    }
    files.sort();
    files
}

/// The manifest at the oracle's first tag in this major version, or else at its last tag.
fn tagged(folder: &Path, manifest: &OracleManifest) -> Option<OracleManifest> {
    let git = |words: &[&str]| {
        Some(Command::new("git").args(words).current_dir(folder).output().ok()?.stdout)
    };
    let (prefix, major) =
        (format!("{}/v", manifest.name), parse_version(&manifest.version).ok()?.major);
    let tags = String::from_utf8(git(&["tag", "--list", &format!("{prefix}*")])?).ok()?;
    let mut versions: Vec<_> =
        tags.lines().filter_map(|tag| parse_version(tag.strip_prefix(&prefix)?).ok()).collect();
    versions.sort();
    let version = versions.iter().find(|version| version.major == major).or(versions.last())?;
    OracleManifest::parse(&git(&["show", &format!("refs/tags/{prefix}{version}:./{FILE_NAME}")])?)
        .ok()
}
