//! The part of an oracle's review that a machine can do. It runs none of the oracle's code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use stockade_document::{Document, Problem};
use stockade_launch::oracle::{Catalog, read_manifest};
use stockade_manifest::oracle::review::{CHECKLIST, FURTHER_CHECKLIST, Objection, objections};
use stockade_manifest::oracle::{BINARY_NAME, CASES_FILE, OracleManifest, parse_version};
use stockade_manifest::plugin::FILE_NAME;
use stockade_store::{Error as StoreError, file};

use super::{exercise, scaffold, sources};
use crate::marketplace::Error;

const WAIVERS_FILE: &str = "review.toml";
/// The findings that are no guess, and so cannot be waived.
const CERTAIN: &[&str] = &["bundled_name", "fixtures", "version_rule"];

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
    pub checklist: Vec<String>,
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

    let mut sdk_differs = false;
    let mut stock: Vec<_> = scaffold::sdk_files().collect();
    stock.push((".cargo/config.toml".to_owned(), scaffold::CARGO_CONFIG.to_owned()));
    for place in files_in(folder).into_iter().filter(|place| place != Path::new(BINARY_NAME)) {
        let path = folder.join(&place);
        if path.is_symlink() {
            let message = "it is a link, whose target is not under review".into();
            findings.push(Finding { code: "link", place: place.display().to_string(), message });
            continue;
        }
        let bytes = file::read(&path, file::LARGEST_BYTES)?;
        if !stock.iter().any(|(own, text)| Path::new(own) == place && text.as_bytes() == bytes) {
            findings.extend(sources::check(&place, &bytes));
            sdk_differs |= place.starts_with("sdk");
        }
    }

    let has_more = !manifest.meaning.inputs.is_empty() || manifest.meaning.detail;
    let is_unchecked = !has("Cargo.toml") && !has("go.mod");
    let further = [
        is_unchecked.then_some("It has no code for the network, processes or system calls. Only Rust and Go are checked."),
        sdk_differs.then_some("`sdk/` differs from this Stockade's SDK, and every difference is harmless."),
    ];
    let common = CHECKLIST.iter().chain(FURTHER_CHECKLIST.iter().filter(|_| has_more)).copied();
    let mut checklist: Vec<String> =
        common.chain(further.into_iter().flatten()).map(Into::into).collect();
    let waivers =
        file::parse_if_present(&folder.join(WAIVERS_FILE), read_waivers)?.unwrap_or_default();
    let is_waived = |finding: &mut Finding| {
        !CERTAIN.contains(&finding.code) && waivers.contains_key(finding.code)
    };
    for Finding { code, place, message } in findings.extract_if(.., is_waived) {
        checklist.push(format!(
            "The author is right to waive `{code}` ({place}: {message}): {}",
            waivers[code]
        ));
    }
    let (name, version) = (manifest.name, manifest.version);
    Ok(Review {
        name: name.to_string(),
        version,
        compared_with: previous.map(|previous| previous.version),
        findings,
        checklist,
    })
}

/// From each finding's code to the reason.
fn read_waivers(bytes: &[u8]) -> Result<BTreeMap<String, String>, Problem> {
    let document = Document::toml(bytes)?;
    let mut root = document.root();
    let waivers = root.or_default("waive")?;
    root.refuse_unknown().map(|()| waivers)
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
