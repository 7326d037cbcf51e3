//! Follows each dependency to the locked package that Node would load for it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stockade_launch::runtimes::fits_range;

use super::releases::{Entries, ReleaseId, Releases, id_of, with_bundled};
use crate::LockMismatch;
use crate::locked_code::{LockedPackage, Packages};
use crate::packages::npm::package_lock::place_of;

/// The part of a lock that the project depends on.
#[derive(Default)]
pub(super) struct Tree {
    pub(super) entries: Entries,
    /// The releases that are asked for, and whose own dependencies are not known yet.
    pub(super) unknown: BTreeSet<ReleaseId>,
}

struct Dependency {
    /// The location of the dependant.
    from: String,
    name: String,
    range: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Own,
    Peer,
    OptionalPeer,
}

impl Tree {
    /// `usual` is the tree without the lock, and `built` names the package that is from git. Fails
    /// if a locked package is not what its dependant asks for.
    pub(super) fn follow(
        locked: &Packages,
        wanted: &BTreeMap<String, String>,
        usual: &Entries,
        built: Option<&str>,
        releases: &Releases,
    ) -> Result<Self, LockMismatch> {
        let mut tree = Self::default();
        let mut open = Vec::new();
        for (name, range) in wanted {
            if built == Some(name) {
                let location = format!("node_modules/{name}");
                tree.add(&location, with_bundled(usual, &location), &mut open);
            } else {
                let (name, range) = (name.clone(), range.clone());
                open.push(Dependency { from: String::new(), name, range, kind: Kind::Own });
            }
        }

        while let Some(dependency) = open.pop() {
            let mut present = dependency.locations().into_iter().filter(|location| {
                tree.entries.contains_key(location) || locked.contains_key(&place_of(location))
            });
            // What is missing is for npm to notice, which knows what may be.
            let Some(location) = present.next() else { continue };
            // npm installs an optional peer only to hide another version of it.
            if dependency.kind == Kind::OptionalPeer && present.next().is_none() {
                continue;
            }
            let place = place_of(&location);
            let Some(package) = locked.get(&place) else { continue };
            let id = (package.name_at(&place).to_owned(), package.version.clone());
            // A package's own shrinkwrap or address may bring what its ranges would not.
            let is_usual = usual.get(&location).is_some_and(|entry| id_of(&location, entry) == id);
            if !is_usual {
                dependency.check(&place, package)?;
            }
            if tree.entries.contains_key(&location) {
                continue;
            }
            match releases.entries_for(&place, package)? {
                Some(entries) => tree.add(&location, entries, &mut open),
                None => drop(tree.unknown.insert(id)),
            }
        }
        Ok(tree)
    }

    fn add(&mut self, location: &str, entries: Entries, open: &mut Vec<Dependency>) {
        for (relative, entry) in entries {
            let location = format!("{location}{relative}");
            open.extend(dependencies_of(&location, &entry));
            self.entries.insert(location, entry);
        }
    }
}

fn dependencies_of(location: &str, entry: &Value) -> Vec<Dependency> {
    // As in npm, a later list replaces what an earlier one says of a name.
    let mut by_name = BTreeMap::new();
    for list in ["peerDependencies", "dependencies", "optionalDependencies"] {
        for (name, range) in entry[list].as_object().into_iter().flatten() {
            let kind = match list {
                "peerDependencies" if entry["peerDependenciesMeta"][name]["optional"] == true => {
                    Kind::OptionalPeer
                }
                "peerDependencies" => Kind::Peer,
                _ => Kind::Own,
            };
            let range = range.as_str().unwrap_or_default().trim().to_owned();
            let from = location.to_owned();
            by_name.insert(name, Dependency { from, name: name.clone(), range, kind });
        }
    }
    by_name.into_values().collect()
}

impl Dependency {
    /// Lists where Node looks for it, nearest first.
    fn locations(&self) -> Vec<String> {
        let mut locations = Vec::new();
        let mut folder = self.from.as_str();
        while !folder.is_empty() {
            locations.push(format!("{folder}/node_modules/{}", self.name));
            folder = folder.rsplit_once("/node_modules/").map_or("", |(parent, _)| parent);
        }
        locations.push(format!("node_modules/{}", self.name));
        locations
    }

    /// npm compares only versions, so it would take any package that has the right one.
    fn check(&self, place: &str, package: &LockedPackage) -> Result<(), LockMismatch> {
        let (name, range) = match self.range.strip_prefix("npm:") {
            Some(alias) => match alias.rsplit_once('@') {
                Some((name, range)) if !name.is_empty() => (name, range),
                _ => (alias, "*"),
            },
            None => (&*self.name, &*self.range),
        };
        // A tag fits every version. A peer's range is left to npm, whose settings may waive it.
        let is_in_range = matches!(range, "" | "*")
            || self.kind != Kind::Own
            || fits_range(&package.version, range) != Some(false);
        let is_from_registry = !range.contains([':', '/']);
        if package.name_at(place) == name && is_in_range && is_from_registry {
            return Ok(());
        }
        Err(LockMismatch::NotAskedFor {
            locked: format!("{} {}", package.name_at(place), package.version),
            dependant: match &*self.from {
                "" => "the addon".to_owned(),
                from => place_of(from),
            },
            wanted: format!("{name} {range}"),
        })
    }
}
