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
