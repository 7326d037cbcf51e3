//! Reads what a Python package records about itself.

use std::path::{Path, PathBuf};

use stockade_store::file;
use stockade_types::package::normal_pypi_name;

use crate::Error;
use crate::packages::request::Bin;
use crate::packages::settings::read_text_or_empty;

/// Splits the name of a wheel or of a `.dist-info` folder, which starts with `NAME-VERSION`.
pub(super) fn name_and_version(path: &Path) -> (String, String) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut parts = stem.split('-');
    let name = normal_pypi_name(parts.next().unwrap_or_default());
    let version = parts.next().unwrap_or_default().to_owned();
    (name, version)
}

/// Lists the commands that a package itself installed, without the commands of its dependencies.
pub(super) fn bins_of(environment: &Path, package: &str) -> Result<Vec<Bin>, Error> {
    let Some(dist_info) = find_dist_info(environment, package) else { return Ok(Vec::new()) };
    let mut bins = Vec::new();
    // Each line of `RECORD` starts with the path of a file, relative to `site-packages`.
    for line in read_text_or_empty(&dist_info.join("RECORD"))?.lines() {
        let path = line.split(',').next().unwrap_or_default();
        if let Some(name) = path.strip_prefix("../../../bin/")
            && !name.contains('/')
        {
            bins.push(Bin { name: name.to_owned(), path: environment.join("bin").join(name) });
        }
    }
    Ok(bins)
}

/// Lists every command in the environment, whichever package it is from.
pub(super) fn all_bins(environment: &Path) -> Vec<Bin> {
    let bin = |path: PathBuf| Some(Bin { name: path.file_name()?.to_str()?.to_owned(), path });
    file::entries(&environment.join("bin")).into_iter().filter_map(bin).collect()
}

/// Returns the versions of Python that an installed package says it works with.
pub(super) fn requires_python(environment: &Path, package: &str) -> Result<Option<String>, Error> {
    let found = headers(environment, package, "METADATA", "Requires-Python:")?;
    Ok(found.first().map(|text| text.replace(' ', "")))
}

/// Lists what an installed package depends on, for any platform and extra.
pub(super) fn requirements(environment: &Path, package: &str) -> Result<Vec<String>, Error> {
    headers(environment, package, "METADATA", "Requires-Dist:")
}

/// Lists the tags of the wheel that a package was installed from.
pub(super) fn wheel_tags(environment: &Path, package: &str) -> Result<Vec<String>, Error> {
    headers(environment, package, "WHEEL", "Tag:")
}

fn headers(
    environment: &Path,
    package: &str,
    file_name: &str,
    label: &str,
) -> Result<Vec<String>, Error> {
    let Some(dist_info) = find_dist_info(environment, package) else { return Ok(Vec::new()) };
    let bytes = file::read_if_present(&dist_info.join(file_name))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().take_while(|line| !line.is_empty());
    Ok(lines.filter_map(|line| Some(line.strip_prefix(label)?.trim().to_owned())).collect())
}

/// Returns the package that a requirement is for.
pub(super) fn name_in(requirement: &str) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    normal_pypi_name(requirement.trim().split(|c| !is_in_name(c)).next().unwrap_or_default())
}

/// Returns the version of a package in an environment.
pub(super) fn installed_version(environment: &Path, package: &str) -> Option<String> {
    Some(name_and_version(&find_dist_info(environment, package)?).1)
}

fn find_dist_info(environment: &Path, package: &str) -> Option<PathBuf> {
    for library in file::entries(&environment.join("lib")) {
        for path in file::entries(&library.join("site-packages")) {
            let (name, _) = name_and_version(&path);
            if name == package && path.extension().is_some_and(|suffix| suffix == "dist-info") {
                return Some(path);
            }
        }
    }
    None
}
