//! What the user's registry says about the releases in a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};
use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, file};

use crate::locked_code::{LockedPackage, NESTING, Packages};
use crate::packages::npm::INSTALL;
use crate::packages::npm::package_lock::{folder_name, strongest_hash};
use crate::packages::npm::tools::Npm;
use crate::{Error, LockMismatch};

/// The keys of an entry that depend on the tree around it.
const TREE_KEYS: &[&str] = &["name", "dev", "optional", "devOptional", "peer", "extraneous"];
/// The length of `sha512-` and its digits.
const SHA512_BYTES: usize = 95;

/// Entries of a `package-lock.json`, by location and as npm wrote them.
pub(super) type Entries = BTreeMap<String, Value>;
/// A package's name and version.
pub(super) type ReleaseId = (String, String);

pub(super) fn read_entries(folder: &Path) -> Result<Entries, Error> {
    let path = folder.join("package-lock.json");
    let mut lock: Value = file::read_json(&path, "upgrade npm")?.unwrap_or_default();
    let packages = lock.get_mut("packages").map(Value::take).unwrap_or_default();
    Ok(serde_json::from_value(packages).unwrap_or_default())
}

/// Deletes what an earlier run has left, in which npm would keep any package of the right version.
pub(super) fn forget_tree(folder: &Path) -> Result<(), Error> {
    let modules = folder.join("node_modules");
    if modules.exists() {
        remove_tree(&modules).map_err(StoreError::io("delete", &modules))?;
    }
    file::remove_if_present(&folder.join("package-lock.json"))?;
    Ok(())
}

pub(super) fn id_of(location: &str, entry: &Value) -> ReleaseId {
    let name = entry["name"].as_str().unwrap_or_else(|| folder_name(location));
    (name.to_owned(), entry["version"].as_str().unwrap_or_default().to_owned())
}

/// Each release's own entry, under the empty location, and the entries of what is bundled in it.
pub(super) struct Releases {
    known: BTreeMap<ReleaseId, Entries>,
    /// The dependencies that some package takes from an address.
    from_addresses: BTreeSet<String>,
}

impl Releases {
    /// Starts with the releases in a tree that npm has resolved without the lock.
    pub(super) fn of(usual: &Entries) -> Self {
        let mut releases = Self { known: BTreeMap::new(), from_addresses: BTreeSet::new() };
        for (location, entry) in usual {
            if !location.is_empty() && entry["inBundle"] != true {
                releases.known.insert(id_of(location, entry), with_bundled(usual, location));
            }
            for (name, range) in entry["dependencies"].as_object().into_iter().flatten() {
                if range.as_str().is_some_and(|range| range.contains("://")) {
                    releases.from_addresses.insert(name.clone());
                }
            }
        }
        releases
    }

    /// Returns the entries of a locked package, relative to its location. `None` if the registry has
    /// not been asked about it. Fails if the registry has another hash.
    pub(super) fn entries_for(
        &self,
        place: &str,
        package: &LockedPackage,
    ) -> Result<Option<Entries>, LockMismatch> {
        let name = package.name_at(place);
        let id = (name.to_owned(), package.version.clone());
        let Some(mut entries) = self.known.get(&id).cloned() else { return Ok(None) };
        let Some(Value::Object(own)) = entries.get_mut("") else { return Ok(Some(entries)) };

        let found = own.get("integrity").and_then(Value::as_str).and_then(strongest_hash);
        let (locked, found) = (package.hashes.concat(), found.unwrap_or("no hash").to_owned());
        // Some mirrors list only a SHA-1. npm then checks the download against the lock's hash.
        let is_stronger = locked.starts_with("sha512-")
            && locked.len() == SHA512_BYTES
            && !found.starts_with("sha512-");
        if locked != found && !is_stronger {
            let name = format!("{name} {}", package.version);
            return Err(LockMismatch::OtherHash { name, locked, found });
        }
        own.insert("integrity".to_owned(), locked.into());
        if package.real_name.is_some() {
            own.insert("name".to_owned(), name.into());
        }
        Ok(Some(entries))
    }

    /// Asks the registry about releases, through a project that has each under an alias. The user's
    /// cooldown applies, as it does to any exact version.
    pub(super) fn look_up(
        &mut self,
        npm: &Npm<'_>,
        wanted: &BTreeSet<ReleaseId>,
        locked: &Packages,
        folder: &Path,
    ) -> Result<(), Error> {
        let mut dependencies = BTreeMap::new();
        for (index, (name, version)) in wanted.iter().enumerate() {
            dependencies.insert(alias(name, index), format!("npm:{name}@{version}"));
        }
        // npm also resolves what those depend on, which must not fail over a newer release.
        let mut overrides = BTreeMap::new();
        for (place, package) in locked {
            let is_plain = package.real_name.is_none() && !place.contains(NESTING);
            if is_plain && !self.from_addresses.contains(place) {
                overrides.insert(place, &package.version);
            }
        }
        let project = json!({ "dependencies": dependencies, "overrides": overrides });
        file::write_json(&folder.join("package.json"), &project)?;
        forget_tree(folder)?;
        // `--force` admits packages for other platforms. The cache is for the next round.
        let flags = ["--force", "--legacy-peer-deps", "--cache=./cache"];
        npm.resolve(folder, "Asking npm about the locked versions", &[INSTALL, &flags].concat())?;

        let answers = read_entries(folder)?;
        for (index, id) in wanted.iter().enumerate() {
            let entries = with_bundled(&answers, &format!("node_modules/{}", alias(&id.0, index)));
            self.known.insert(id.clone(), entries);
        }
        Ok(())
    }
}

/// The alias keeps the scope, by which npm tells whether a download is from the right registry.
fn alias(name: &str, index: usize) -> String {
    match name.split_once('/') {
        Some((scope, _)) => format!("{scope}/stockade-locked-{index}"),
        None => format!("stockade-locked-{index}"),
    }
}

/// Copies the entry at `location`, and those that are bundled in that package.
pub(super) fn with_bundled(entries: &Entries, location: &str) -> Entries {
    let mut copies = Entries::new();
    for (inner, entry) in entries.range(location.to_owned()..) {
        let Some(relative) = inner.strip_prefix(location) else { break };
        let mut entry = entry.clone();
        if relative.is_empty() {
            if let Some(keys) = entry.as_object_mut() {
                keys.retain(|key, _| !TREE_KEYS.contains(&&**key));
            }
        } else {
            let parent = relative.rsplit_once("/node_modules/").map(|(parent, _)| parent);
            let is_inside = relative.starts_with("/node_modules/")
                && parent.is_some_and(|parent| copies.contains_key(parent));
            if entry["inBundle"] != true || !is_inside {
                continue;
            }
        }
        copies.insert(relative.to_owned(), entry);
    }
    copies
}
