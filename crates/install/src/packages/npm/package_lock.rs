//! Reads the `package-lock.json` in which npm records an install.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use stockade_store::file;

use crate::error::LockfileError;
use crate::locked_code::{LockedPackage, NESTING, Packages};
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
    dependencies: Value,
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
        for (location, entry) in self.installed() {
            // A package that came inside another package is covered by the outer package's hash.
            if entry.integrity.is_none() && !entry.in_bundle {
                let name = entry.name_at(location).to_owned();
                return Err(request.no_lockfile(LockfileError::DependencyWithoutHash(name)));
            }
        }
        Ok(self.releases().collect())
    }

    /// Lists every installed package, whether or not it has a hash.
    pub(super) fn releases(&self) -> impl Iterator<Item = ResolvedPackage> {
        self.installed().map(|(location, entry)| ResolvedPackage {
            name: entry.name_at(location).to_owned(),
            version: entry.version.clone(),
            hashes: entry.integrity.iter().cloned().collect(),
        })
    }

    /// Describes the tree as a team's lock does. `built` names the package that was built from git,
    /// whose archive differs from build to build.
    pub(super) fn for_team(&self, built: Option<&str>) -> Packages {
        let mut packages = Packages::new();
        for (location, entry) in self.installed().filter(|(_, entry)| !entry.in_bundle) {
            let place = place_of(location);
            if built == Some(&place) {
                continue;
            }
            let hash = entry.integrity.as_deref().and_then(strongest_hash);
            let mut line = LockedPackage::new(&entry.version, Vec::from_iter(hash.map(Into::into)));
            line.real_name = entry.name.clone().filter(|name| name != folder_name(location));
            packages.insert(place, line);
        }
        packages
    }

    /// Names the package that the project takes from an archive.
    pub(super) fn built_package(&self) -> Option<&str> {
        let mut dependencies = self.packages.get("")?.dependencies.as_object()?.iter();
        let is_archive =
            |range: &Value| range.as_str().is_some_and(|text| text.starts_with("file:"));
        dependencies.find(|(_, range)| is_archive(range)).map(|(name, _)| name.as_str())
    }

    fn installed(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.packages.iter().filter(|(location, _)| !location.is_empty())
    }

    /// Names the packages in `folder` that have something to run at install. The record also lists
    /// packages for other platforms, which are not there.
    pub(super) fn with_install_scripts(&self, folder: &Path) -> Vec<String> {
        let mut names = BTreeSet::new();
        for (location, entry) in self.installed() {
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
            None => folder_name(location),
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

/// The name by which the package at a location is loaded.
pub(super) fn folder_name(location: &str) -> &str {
    location.rsplit("node_modules/").next().unwrap_or_default()
}

/// Spells `node_modules/a/node_modules/b` as a team's lock does, which is `a > b`.
pub(super) fn place_of(location: &str) -> String {
    location.strip_prefix("node_modules/").unwrap_or(location).replace("/node_modules/", NESTING)
}

/// Picks from an `integrity`, which may list several hashes.
pub(super) fn strongest_hash(integrity: &str) -> Option<&str> {
    ["sha512-", "sha384-", "sha256-", "sha1-"]
        .iter()
        .find_map(|algorithm| integrity.split_whitespace().find(|hash| hash.starts_with(algorithm)))
}
