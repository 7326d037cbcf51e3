//! The part of an oracle's review that a machine can do. None of the oracle's code is run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use stockade_document::{Document, Problem};
use stockade_launch::oracle::{OracleCatalog, read_manifest};
use stockade_manifest::oracle::review::{
    CHECKLIST, INPUTS_CHECKLIST, WordingProblem, wording_problems,
};
use stockade_manifest::oracle::{BINARY_NAME, CASES_FILE, OracleManifest, parse_version};
use stockade_manifest::plugin::FILE_NAME;
use stockade_store::{Error as StoreError, file};
use stockade_types::OracleName;

use super::Finding;
use super::cases::read_cases;
use super::scaffold::is_generated;
use super::scan::scan_file;
use crate::marketplace::Error;

const WAIVERS_FILE: &str = "review.toml";
/// These findings are facts rather than guesses, so they cannot be waived.
const UNWAIVABLE: &[&str] = &["bundled_name", "fixtures", "version_rule"];
/// The folders that tools leave in an oracle's folder.
const OUTPUT_FOLDERS: &[&str] = &["target", "failures", ".git"];

const UNCHECKED_LANGUAGE_ITEM: &str =
    "It has no code for the network, processes or system calls. Only Rust and Go are checked.";
const CHANGED_SDK_ITEM: &str =
    "`sdk/` differs from this Stockade's SDK, and every difference is harmless.";

#[derive(Debug, Serialize)]
pub struct Review {
    pub name: OracleName,
    pub version: String,
    /// The previous version that the version rule was checked against.
    pub compared_with: Option<String>,
    pub findings: Vec<Finding>,
    /// The statements that a person still has to confirm.
    pub checklist: Vec<String>,
}

/// The result of scanning an oracle's files.
#[derive(Default)]
struct Scan {
    findings: Vec<Finding>,
    is_sdk_changed: bool,
}

/// Reviews the oracle in `folder`. Without `previous`, the version rule is checked against the
/// oracle's tags in git.
pub fn review(
    catalog: &OracleCatalog,
    folder: &Path,
    previous: Option<OracleManifest>,
) -> Result<Review, Error> {
    let (manifest, _) = read_manifest(folder)?;
    let previous = previous.or_else(|| tagged_manifest(folder, &manifest));
    let mut findings = review_manifest(catalog, &manifest, previous.as_ref());
    findings.extend(review_project(folder));
    let scan = scan_folder(folder)?;
    let mut checklist = checklist_for(folder, &manifest, &scan);
    findings.extend(scan.findings);

    // A waived finding becomes an item on the checklist, so that a person judges the waiver.
    let waivers =
        file::parse_if_present(&folder.join(WAIVERS_FILE), parse_waivers)?.unwrap_or_default();
    let mut remaining = Vec::new();
    for finding in findings {
        let Finding { code, place, message } = &finding;
        match waivers.get(*code) {
            Some(reason) if !UNWAIVABLE.contains(code) => checklist.push(format!(
                "The author is right to waive `{code}` ({place}: {message}): {reason}"
            )),
            _ => remaining.push(finding),
        }
    }
    Ok(Review {
        name: manifest.name,
        version: manifest.version,
        compared_with: previous.map(|previous| previous.version),
        findings: remaining,
        checklist,
    })
}

fn review_manifest(
    catalog: &OracleCatalog,
    manifest: &OracleManifest,
    previous: Option<&OracleManifest>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for WordingProblem { code, message } in wording_problems(manifest) {
        findings.push(Finding::new(code, FILE_NAME, message));
    }
    // An oracle that was released before its name was bundled still has users to update.
    if catalog.is_bundled(&manifest.name) && previous.is_none() {
        let message = "a bundled oracle has this name, so nobody could install it";
        findings.push(Finding::new("bundled_name", FILE_NAME, message));
    }
    if let Some(previous) = previous
        && let Err(problem) = manifest.check_version_rule(previous)
    {
        findings.push(Finding::new("version_rule", FILE_NAME, problem.message));
    }
    findings
}

/// Checks that the project has its test cases and its `Cargo.lock`.
fn review_project(folder: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = read_cases(folder) {
        let message = match error {
            StoreError::Invalid { problem, .. } => problem.to_string(),
            _ => "it cannot be read".to_owned(),
        };
        findings.push(Finding::new("fixtures", CASES_FILE, message));
    }
    if folder.join("Cargo.toml").exists() && !folder.join("Cargo.lock").exists() {
        let message = "it is missing; `stockade oracle test` writes it";
        findings.push(Finding::new("unpinned_dependency", "Cargo.lock", message));
    }
    findings
}

fn scan_folder(folder: &Path) -> Result<Scan, StoreError> {
    let mut scan = Scan::default();
    for relative in source_files(folder) {
        let path = folder.join(&relative);
        if path.is_symlink() {
            let message = "it is a link, whose target is not under review";
            scan.findings.push(Finding::new("link", relative.display(), message));
            continue;
        }
        let bytes = file::read(&path, file::MAX_FILE_BYTES)?;
        if is_generated(&relative, &bytes) {
            continue;
        }
        scan.findings.extend(scan_file(&relative, &bytes));
        if relative.starts_with("sdk") {
            scan.is_sdk_changed = true;
        }
    }
    Ok(scan)
}

/// Lists the files and links below `folder` by their relative paths, without any build output.
fn source_files(folder: &Path) -> Vec<PathBuf> {
    let mut pending = file::entries(folder);
    pending.retain(|path| !OUTPUT_FOLDERS.iter().any(|name| path.ends_with(name)));
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.is_symlink() {
            pending.extend(file::entries(&path));
        } else if let Ok(relative) = path.strip_prefix(folder)
            && relative != Path::new(BINARY_NAME)
        {
            files.push(relative.to_owned());
        }
    }
    files.sort();
    files
}

fn checklist_for(folder: &Path, manifest: &OracleManifest, scan: &Scan) -> Vec<String> {
    let mut items = CHECKLIST.to_vec();
    if !manifest.meaning.inputs.is_empty() || manifest.meaning.detail {
        items.extend(INPUTS_CHECKLIST);
    }
    if !folder.join("Cargo.toml").exists() && !folder.join("go.mod").exists() {
        items.push(UNCHECKED_LANGUAGE_ITEM);
    }
    if scan.is_sdk_changed {
        items.push(CHANGED_SDK_ITEM);
    }
    items.into_iter().map(str::to_owned).collect()
}

/// Returns the author's reason for each waived code.
fn parse_waivers(bytes: &[u8]) -> Result<BTreeMap<String, String>, Problem> {
    let document = Document::toml(bytes)?;
    let mut root = document.root();
    let waivers = root.or_default("waive")?;
    root.refuse_unknown()?;
    Ok(waivers)
}

/// Reads the manifest at the oracle's first tag with the same major version, or else at its last
/// tag. `None` if there is no tag, or if git cannot be asked.
fn tagged_manifest(folder: &Path, manifest: &OracleManifest) -> Option<OracleManifest> {
    let major = parse_version(&manifest.version).ok()?.major;
    let prefix = format!("{}/v", manifest.name);
    let tags = git_output(folder, &["tag", "--list", &format!("{prefix}*")])?;
    let mut versions: Vec<_> = str::from_utf8(&tags)
        .ok()?
        .lines()
        .filter_map(|tag| parse_version(tag.strip_prefix(&prefix)?).ok())
        .collect();
    versions.sort();

    let version = versions.iter().find(|version| version.major == major).or(versions.last())?;
    let file_at_tag = format!("refs/tags/{prefix}{version}:./{FILE_NAME}");
    OracleManifest::parse(&git_output(folder, &["show", &file_at_tag])?).ok()
}

fn git_output(folder: &Path, args: &[&str]) -> Option<Vec<u8>> {
    Some(Command::new("git").args(args).current_dir(folder).output().ok()?.stdout)
}
