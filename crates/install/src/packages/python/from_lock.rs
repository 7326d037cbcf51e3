//! Holds a Python install to a team's lock.
//!
//! The lock's versions are only constraints. The resolver still starts from the addon's own
//! requirements, so it installs nothing that those do not lead to.

use std::path::Path;

use pep440_rs::Version;

use super::environment::VENV;
use super::{Wanted, dist_info};
use crate::locked_code::{LockedPackage, PythonCode};
use crate::{Context, Error, LockMismatch, ResolvedPackage};

const HINT: &str = "each locked version has to be in your index, older than your cooldown, and in \
    its dependants' ranges. A lock from another platform or Python may have no file for this one. \
    A package that has no wheel needs --allow-scripts";

/// Gives a failure of pip or uv the causes that it can have under a lock.
pub(super) fn with_hint(mut error: Error) -> Error {
    if let Error::JobFailed { hint, .. } = &mut error {
        *hint = HINT;
    }
    error
}

pub(super) fn constraints(lock: &PythonCode) -> impl Iterator<Item = String> {
    lock.packages.iter().map(|(name, package)| format!("{name}=={}", package.version))
}

/// Finds the lock's line for a package that the resolver has chosen.
pub(super) fn line_for<'a>(
    lock: &'a PythonCode,
    package: &ResolvedPackage,
) -> Result<&'a LockedPackage, LockMismatch> {
    let ResolvedPackage { name, version, .. } = package;
    let line = lock.packages.get(name);
    let line = line.ok_or_else(|| LockMismatch::NotLocked(format!("{name} {version}")))?;
    let parse = |version: &str| version.parse::<Version>().ok();
    if parse(&line.version) != parse(version) {
        let (locked, found) = (line.version.clone(), version.clone());
        return Err(LockMismatch::OtherVersion { name: name.clone(), locked, found });
    }
    Ok(line)
}

/// Returns those of a release's hashes that the lock vouches for. `listed` has all that the index has.
pub(super) fn allowed_hashes(
    lock: &PythonCode,
    listed: &ResolvedPackage,
) -> Result<Vec<String>, LockMismatch> {
    let line = line_for(lock, listed)?;
    if !line.has_any_of(&listed.hashes) {
        let found = match &listed.hashes[..] {
            few @ ([_] | [_, _]) => few.join(" and "),
            many => format!("{} others", many.len()),
        };
        let name = format!("{} {}", listed.name, listed.version);
        return Err(LockMismatch::OtherHash { name, locked: line.hashes[0].clone(), found });
    }
    let mut hashes = listed.hashes.clone();
    if line.release != Some(LockedPackage::digest_of_release(&hashes)) {
        hashes.retain(|hash| line.hashes.contains(hash));
    }
    Ok(hashes)
}

/// Describes a wheel that the lock does not vouch for.
pub(super) fn other_wheel(
    lock: &PythonCode,
    line: &LockedPackage,
    found: &ResolvedPackage,
) -> LockMismatch {
    LockMismatch::OtherWheel {
        name: format!("{} {}", found.name, found.version),
        locked: line.hashes[0].clone(),
        found: found.hashes.join(" "),
        python: lock.version.clone().unwrap_or_default(),
    }
}

/// Names the locked packages that were not installed. Another platform or Python may need them, but
/// only if a requirement with a marker leads to them.
pub(super) fn check_unused(
    context: Context<'_>,
    lock: &PythonCode,
    wanted: Wanted<'_>,
    installed: &[ResolvedPackage],
    folder: &Path,
) -> Result<(), Error> {
    let mut unused: Vec<_> = lock.packages.keys().map(String::as_str).collect();
    unused.retain(|name| installed.iter().all(|package| package.name != *name));
    if unused.is_empty() {
        return Ok(());
    }
    let mut requirements = wanted.requirements.to_vec();
    for package in installed {
        requirements.extend(dist_info::requirements(&folder.join(VENV), &package.name)?);
    }
    let is_explained = requirements.iter().any(|requirement| {
        requirement.contains(';') && unused.contains(&&*dist_info::name_in(requirement))
    });
    let names = unused.join(", ");
    if !is_explained {
        return Err(LockMismatch::NotNeeded(names).into());
    }
    context.progress.warn(&format!(
        "the lock also has {names}, which this platform and Python do not need. Not installed"
    ));
    Ok(())
}
