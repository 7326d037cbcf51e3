//! Compares a lock with an install, or with another lock.

use std::collections::BTreeSet;

use stockade_types::Sha256Hash;

use super::{LockedCode, LockedPackage, Packages};
use crate::LockMismatch;
use crate::diff::{Change, part};
use crate::download::platform;

/// Enough of a hash to tell two apart at a glance, with the name of its algorithm.
const SHOWN_HASH_CHARS: usize = 19;

/// One thing in which two descriptions differ. A side that lacks the thing is `None`.
struct Difference {
    name: String,
    old: Option<String>,
    new: Option<String>,
    /// Whether the two sides are hashes, and not versions.
    is_of_hashes: bool,
}

impl LockedCode {
    /// What would change if this lock took the place of `installed`.
    pub(crate) fn changes_from(&self, installed: &Self) -> Vec<Change> {
        let as_change = |Difference { name, old, new, is_of_hashes }| {
            let length = if is_of_hashes { SHOWN_HASH_CHARS } else { usize::MAX };
            let shorten = |side: String| side.chars().take(length).collect();
            // The sides are swapped, since `compare` takes the lock first.
            Change {
                part: part::DEPENDENCIES,
                what: name,
                old: new.map(shorten),
                new: old.map(shorten),
            }
        };
        self.compare(installed).into_iter().map(as_change).collect()
    }

    /// Fails unless `installed` has the bytes of this lock. Unlike `==`, this overlooks what concerns
    /// only other platforms and Pythons.
    pub(crate) fn check(&self, installed: &Self) -> Result<(), LockMismatch> {
        refuse_any(self.compare(installed))
    }

    /// Fails unless a git source is at the locked commit.
    pub(crate) fn check_commit(&self, commit: &str) -> Result<(), LockMismatch> {
        let at = |commit| Self { commit, ..Self::default() };
        at(self.commit.clone()).check(&at(Some(commit.to_owned())))
    }

    fn compare(&self, other: &Self) -> Vec<Difference> {
        let text = |hash: Option<&Sha256Hash>| hash.map(Sha256Hash::to_string);
        let artifact = |code: &Self| text(code.artifacts.get(platform()));
        let mut hashes = vec![
            ("the commit".to_owned(), self.commit.clone(), other.commit.clone()),
            ("the bundle".to_owned(), text(self.bundle.as_ref()), text(other.bundle.as_ref())),
            (format!("the executable for {}", platform()), artifact(self), artifact(other)),
        ];
        // Older installs did not record this one, so their locks cannot have it.
        if self.pack.is_some() && other.pack.is_some() {
            hashes.push((
                "the pack".to_owned(),
                text(self.pack.as_ref()),
                text(other.pack.as_ref()),
            ));
        }
        let mut differences = Vec::new();
        for (name, old, new) in hashes {
            if old != new {
                differences.push(Difference { name, old, new, is_of_hashes: true });
            }
        }
        differences.extend(compare_packages(&self.npm, &other.npm));
        differences.extend(compare_packages(&self.python.packages, &other.python.packages));
        differences.extend(compare_packages(&self.skills, &other.skills));
        differences
    }
}

/// Fails unless `found` has the locked packages and no others.
pub(crate) fn check_packages(locked: &Packages, found: &Packages) -> Result<(), LockMismatch> {
    refuse_any(compare_packages(locked, found))
}

fn compare_packages(old: &Packages, new: &Packages) -> Vec<Difference> {
    let mut differences = Vec::new();
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old.release_name() == new.release_name() => {
                if !old.has_any_of(&new.hashes) {
                    differences.push(Difference {
                        name: format!("{name} {}", old.release_name()),
                        old: old.hashes.first().cloned(),
                        new: new.hashes.first().cloned(),
                        is_of_hashes: true,
                    });
                }
            }
            (old, new) => differences.push(Difference {
                name: name.clone(),
                old: old.map(LockedPackage::release_name),
                new: new.map(LockedPackage::release_name),
                is_of_hashes: false,
            }),
        }
    }
    differences
}

/// The old side of each difference is the lock's.
fn refuse_any(mut differences: Vec<Difference>) -> Result<(), LockMismatch> {
    // Another version brings other dependencies, so it is the likelier cause.
    differences.sort_by_key(|difference| difference.old.is_none() || difference.new.is_none());
    let Some(Difference { name, old, new, is_of_hashes }) = differences.into_iter().next() else {
        return Ok(());
    };
    Err(match (old, new) {
        (Some(locked), Some(found)) if is_of_hashes => {
            LockMismatch::OtherHash { name, locked, found }
        }
        (Some(locked), Some(found)) => LockMismatch::OtherVersion { name, locked, found },
        (Some(locked), None) => LockMismatch::NotNeeded(format!("{name} {locked}")),
        (None, found) => LockMismatch::NotLocked(format!("{name} {}", found.unwrap_or_default())),
    })
}
