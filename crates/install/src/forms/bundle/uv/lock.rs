//! Reads a bundle's `uv.lock`, which fixes each package's version and files.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::Value;
use stockade_store::file;
use stockade_types::package::{Ecosystem, normal_pypi_name};

use super::Project;
use super::requirements::{check_names_index_package, name_of};
use crate::forms::json::{elements, members, text, texts};
use crate::{Error, FormError, ResolvedPackage};

#[derive(Default)]
pub(crate) struct Lock {
    /// `NAME==VERSION` for each package, with a marker if the lock has several versions of it.
    pub(crate) constraints: Vec<String>,
    /// Each package, with the hashes of the files that may be installed for it. Those make sure that
    /// it is the same package, whichever index the user has.
    pub(crate) packages: Vec<ResolvedPackage>,
}

impl Lock {
    /// An empty lock if the project has none.
    pub(crate) fn read(project: &Project, requirements: &[String]) -> Result<Self, Error> {
        let Some(path) = path_of(project) else { return Ok(Self::default()) };
        let Some(document) = project.read_toml(&path, file::MAX_FILE_BYTES)? else {
            return Ok(Self::default());
        };
        let format = document.value("version");
        if format != 1 {
            return Err(project.unsupported(&format!("version = {format}"), &path).into());
        }
        let listed = document.value("package");
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for package in elements(&listed) {
            by_name.entry(normal_pypi_name(&text(&package["name"]))).or_default().push(package);
        }

        let mut lock = Self::default();
        let mut wanted: Vec<_> = requirements.iter().map(|text| name_of(text)).collect();
        // The project itself is no package of an index's.
        let mut seen: HashSet<_> = project.package_name().into_iter().collect();
        while let Some(name) = wanted.pop() {
            let Some(versions) = by_name.get(&name) else { continue };
            if !seen.insert(name.clone()) {
                continue;
            }
            if !versions.iter().all(|package| can_be_had_from_index(package)) {
                let file = project.relative(&path).display().to_string();
                return Err(FormError::OtherSource { package: name, file }.into());
            }
            wanted.extend(versions.iter().flat_map(|package| dependencies_of(package)));
            lock.add(name, versions)?;
        }
        Ok(lock)
    }

    fn add(&mut self, name: String, versions: &[&Value]) -> Result<(), Error> {
        for package in versions {
            let mut constraint = format!("{name}=={}", text(&package["version"]));
            if versions.len() > 1 {
                let markers = texts(&package["resolution-markers"]);
                // Extras that exclude each other have versions without markers. The hashes hold.
                if markers.is_empty() {
                    continue;
                }
                constraint = format!("{constraint} ; ({})", markers.join(") or ("));
            }
            check_names_index_package(&constraint)?;
            self.constraints.push(constraint);
        }
        let hashes: Vec<_> = versions.iter().flat_map(|package| hashes_of(package)).collect();
        if !hashes.is_empty() {
            self.packages.push(ResolvedPackage { name, version: String::new(), hashes });
        }
        Ok(())
    }
}

fn path_of(project: &Project) -> Option<PathBuf> {
    if project.is_script() {
        return Some(project.file.with_added_extension("lock"));
    }
    project.nearest("uv.lock").filter(|_| !project.metadata.is_null())
}

/// A package of another index than the public one can be told from its namesakes only by its hashes.
fn can_be_had_from_index(package: &Value) -> bool {
    let Some(index) = package["source"]["registry"].as_str() else { return false };
    Ecosystem::Pypi.is_public_registry(index) || !hashes_of(package).is_empty()
}

fn dependencies_of(package: &Value) -> Vec<String> {
    let optional = members(&package["optional-dependencies"]).map(|(_, listed)| listed);
    let all = optional.chain([&package["dependencies"]]).flat_map(elements);
    all.map(|dependency| normal_pypi_name(&text(&dependency["name"]))).collect()
}

/// A hash is written into a file of requirements, so it must be nothing but a hash.
fn hashes_of(package: &Value) -> Vec<String> {
    let files = elements(&package["wheels"]).iter().chain([&package["sdist"]]);
    let is_sha256 = |hash: &String| {
        hash.strip_prefix("sha256:").is_some_and(|hex| hex.bytes().all(|c| c.is_ascii_hexdigit()))
    };
    files.map(|file| text(&file["hash"])).filter(is_sha256).collect()
}
