//! Describes a virtual environment for a team's lock.
//!
//! uv records the hashes of all files of a release, of which there may be a hundred. A lock names the
//! one that was installed, and a digest of the rest.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use stockade_document::Document;
use stockade_store::file;

use super::environment::VENV;
use super::{dist_info, is_built, minor_version_in};
use crate::forms::json::{elements, text};
use crate::locked_code::{LockedPackage, Packages, PythonCode};
use crate::packages::job::Job;
use crate::{Error, Lockfile, ResolvedPackage};

/// uv's list of the files that fit this Python. It holds addresses, so it is not kept.
const FITTING_FILES: &str = "pylock.toml";
/// The tag of a wheel that fits every platform and Python.
const ANY_PLATFORM: &str = "py3-none-any";
/// A tag is part of a file's name.
const MAX_TAG_BYTES: usize = 255;

/// Describes the environment in `folder`.
pub(in crate::packages) fn describe(
    folder: &Path,
    lockfile: &Lockfile,
) -> Result<PythonCode, Error> {
    let mut code = lockfile.for_team.clone();
    if code.version.is_none() {
        code.version = Some(minor_version_in(folder)?).filter(|version| !version.is_empty());
    }
    for package in &lockfile.packages {
        if !package.is_pack() && !is_built(folder, &package.name) {
            code.packages.entry(package.name.clone()).or_insert_with(|| with_every_hash(package));
        }
    }
    Ok(code)
}

/// The line of a package of which no more is known, as in an older install.
fn with_every_hash(package: &ResolvedPackage) -> LockedPackage {
    let mut hashes = package.hashes.clone();
    hashes.retain(|hash| LockedPackage::is_hex_hash(hash));
    LockedPackage::new(&package.version, hashes)
}

/// Has uv list the files of the resolved packages that fit this Python.
pub(super) fn list_fitting_files(
    job: Job<'_>,
    uv: &Path,
    resolved: &str,
    flags: &[&str],
) -> Result<(), Error> {
    let mut args = vec!["pip", "compile", "--python=venv", "--no-deps", "--format=pylock.toml"];
    args.extend(flags);
    args.extend(job.settings.flags.iter().map(String::as_str));
    args.extend(["--quiet", "--output-file", FITTING_FILES, resolved]);
    file::remove_if_present(&job.folder.join(FITTING_FILES))?;
    match job.run("Asking uv which files fit", uv, &args) {
        // An older uv cannot make this list. A lock then has every hash.
        Err(Error::JobFailed { .. }) => Ok(()),
        result => result.map(drop),
    }
}

/// Makes the lines of the installed packages that [`list_fitting_files`] has found files for.
pub(super) fn short_lines(folder: &Path, resolved: &[ResolvedPackage]) -> Result<Packages, Error> {
    let path = folder.join(FITTING_FILES);
    let bytes = file::read_if_present(&path)?.unwrap_or_default();
    file::remove_if_present(&path)?;
    let listing = Document::toml(&bytes).map(|list| list.value("packages")).unwrap_or_default();

    let mut lines = Packages::new();
    for package in resolved.iter().filter(|package| !is_built(folder, &package.name)) {
        let listed = elements(&listing).iter().find(|listed| listed["name"] == *package.name);
        let Some(listed) = listed else { continue };
        let tags = dist_info::wheel_tags(&folder.join(VENV), &package.name)?;
        let mut hashes = hashes_of_installed(listed, &expand_tags(&tags));
        hashes.retain(|hash| package.hashes.contains(hash));
        if hashes.is_empty() {
            continue;
        }
        let mut line = LockedPackage::new(&package.version, hashes);
        if !expand_tags(&tags).contains(ANY_PLATFORM) && line.hashes.len() < package.hashes.len() {
            line.release = Some(LockedPackage::digest_of_release(&package.hashes));
        }
        lines.insert(package.name.clone(), line);
    }
    Ok(lines)
}

/// Finds the installed wheel by its tags. If its name has others, every wheel that fits counts.
fn hashes_of_installed(listed: &Value, installed_tags: &BTreeSet<String>) -> Vec<String> {
    let wheels = elements(&listed["wheels"]);
    let mut files: Vec<_> =
        wheels.iter().filter(|wheel| tags_in_name(wheel) == *installed_tags).collect();
    if files.is_empty() {
        files = if wheels.is_empty() { vec![&listed["sdist"]] } else { wheels.iter().collect() };
    }
    files.iter().map(|file| format!("sha256:{}", text(&file["hashes"]["sha256"]))).collect()
}

fn tags_in_name(wheel: &Value) -> BTreeSet<String> {
    let name = ["name", "url", "path"].iter().find_map(|key| wheel[key].as_str());
    let stem = name.and_then(|name| name.rsplit_once(".whl")).unwrap_or_default().0;
    let parts: Vec<_> = stem.split('-').collect();
    expand_tags(&[parts[parts.len().saturating_sub(3)..].join("-")])
}

/// Spells out tags such as `py2.py3-none-any`.
fn expand_tags(tags: &[String]) -> BTreeSet<String> {
    let mut expanded = BTreeSet::new();
    for tag in tags.iter().filter(|tag| tag.len() <= MAX_TAG_BYTES) {
        let [pythons, abis, platforms] = tag.split('-').collect::<Vec<_>>()[..] else { continue };
        for python in pythons.split('.') {
            for abi in abis.split('.') {
                expanded.extend(platforms.split('.').map(|last| format!("{python}-{abi}-{last}")));
            }
        }
    }
    expanded
}
