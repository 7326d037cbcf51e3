//! Reads the `package-lock.json` in which npm records an install.

use std::collections::BTreeMap;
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
            let name = match &entry.name {
                Some(name) => name,
                None => location.rsplit("node_modules/").next().unwrap_or_default(),
            };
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
}

impl Entry {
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
