//! Reads the `package-lock.json` in which npm records an install.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use stockade_store::file;

use crate::error::LockfileError;
use crate::packages::request::{Bin, PackageRequest};
use crate::{Error, ResolvedPackage};

#[derive(Default, Deserialize)]
pub(super) struct PackageLock {
    /// The packages by location, such as `node_modules/NAME`. The empty location is the project.
    pub(super) packages: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Entry {
    /// The package's real name, if the package is installed under an alias.
    name: Option<String>,
    pub(super) version: String,
    integrity: Option<String>,
    in_bundle: bool,
    has_install_script: bool,
    bin: BTreeMap<String, Value>,
}

impl PackageLock {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        Ok(file::read_json(&folder.join("package-lock.json"), "upgrade npm")?.unwrap_or_default())
    }

    /// Lists every installed package. Fails if a package has no hash.
    pub(super) fn resolved_packages(
        &self,
        request: &PackageRequest<'_>,
    ) -> Result<Vec<ResolvedPackage>, Error> {
        let mut resolved = Vec::new();
        for (location, entry) in &self.packages {
            if location.is_empty() {
                continue;
            }
            let name = entry.name_at(location);
            // A package that came inside another package is covered by the outer package's hash.
            if entry.integrity.is_none() && !entry.in_bundle {
                return Err(
                    request.no_lockfile(LockfileError::DependencyWithoutHash(name.to_owned()))
                );
            }
            resolved.push(ResolvedPackage {
                name: name.to_owned(),
                version: entry.version.clone(),
                hashes: entry.integrity.iter().cloned().collect(),
            });
        }
        Ok(resolved)
    }

    /// Names the packages in `folder` that have something to run at install. The record also lists
    /// packages for other platforms, which are not there.
    pub(super) fn with_install_scripts(&self, folder: &Path) -> Vec<String> {
        let mut names = BTreeSet::new();
        for (location, entry) in self.packages.iter().filter(|(location, _)| !location.is_empty()) {
            if entry.has_install_script && folder.join(location).is_dir() {
                names.insert(entry.name_at(location).to_owned());
            }
        }
        names.into_iter().collect()
    }

    /// Lists the commands that npx would have on its PATH.
    pub(super) fn top_level_bins(&self, folder: &Path) -> Vec<Bin> {
        let top_level = self
            .packages
            .iter()
            .filter(|(location, _)| location.matches("node_modules/").count() == 1);
        top_level.flat_map(|(location, entry)| entry.bins(&folder.join(location))).collect()
    }
}

impl Entry {
    fn name_at<'a>(&'a self, location: &'a str) -> &'a str {
        match &self.name {
            Some(name) => name,
            None => location.rsplit("node_modules/").next().unwrap_or_default(),
        }
    }

    /// Lists the commands of the package that is installed in `folder`.
    pub(super) fn bins(&self, folder: &Path) -> Vec<Bin> {
        let mut bins = Vec::new();
        for (name, path) in &self.bin {
            if let Some(path) = path.as_str() {
                bins.push(Bin { name: name.clone(), path: folder.join(path) });
            }
        }
        bins
    }
}
