//! Installs the tree that a team's lock describes.
//!
//! npm believes a `package-lock.json` about names, dependencies and addresses. So the lock only
//! chooses versions and places, and all else in that file comes from the user's own registry.

mod left_out;
mod releases;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use stockade_launch::runtimes::Runtime;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package};

use self::releases::{Entries, Releases, forget_tree, read_entries};
use self::tree::Tree;
use super::package_lock::PackageLock;
use super::tools::Npm;
use super::{INSTALL, start_project};
use crate::locked_code::{Packages, check_packages};
use crate::packages::request::PackageRequest;
use crate::{Context, Error, LockMismatch};

/// Leaves the locked packages in `folder`, and runs no script. `requirements` are what npm would be
/// asked for without a lock.
pub(super) fn install(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    npm: &Npm<'_>,
    package: &Package,
    requirements: &[&str],
    locked: &Packages,
    folder: &Path,
) -> Result<(), Error> {
    let built = request.spec.in_registry().is_none().then_some(&*package.name);
    let describe = || PackageLock::read(folder).map(|lock| lock.for_team(built));

    // What npm would choose today is often the lock itself, and else describes most of its packages.
    let args = [INSTALL, &["--"], requirements].concat();
    match npm.resolve(folder, &format!("Resolving {} with npm", package.requirement()), &args) {
        // A broken release of a dependency is what a lock is there to outlast.
        Err(Error::JobFailed { .. }) if built.is_none() => start_project(folder)?,
        result => result?,
    }
    if describe()? != *locked {
        let usual = read_entries(folder)?;
        let wanted = wanted_by_project(request, package, &usual)?;
        let entries = lay_out(context, npm, locked, &wanted, &usual, built)?;
        forget_tree(folder)?;
        write_project(folder, &wanted, entries)?;
    }

    npm.download(folder, "Installing the locked packages with npm", INSTALL)?;
    // npm has replaced what does not fit, added what is missing, and taken out what is not needed.
    check_packages(locked, &describe()?)?;
    if !npm.chooses_platform() {
        let node = Runtime::at(context.user, &npm.node).map(|node| node.version);
        left_out::check(&read_entries(folder)?, &node.unwrap_or_default(), folder)?;
    }
    Ok(())
}

/// Returns the project's own dependencies, each with its range.
fn wanted_by_project(
    request: &PackageRequest<'_>,
    package: &Package,
    usual: &Entries,
) -> Result<BTreeMap<String, String>, Error> {
    let mut packages = Vec::new();
    for further in &request.options.with {
        packages.push(Package::parse(Ecosystem::Npm, further)?);
    }
    packages.push(package.clone());
    let mut wanted = BTreeMap::new();
    for Package { name, version, .. } in packages {
        wanted.insert(name, version.unwrap_or_else(|| "*".to_owned()));
    }
    if request.spec.in_registry().is_none()
        && let Some(project) = usual.get("")
        && let Some(archive) = project["dependencies"][&package.name].as_str()
    {
        wanted.insert(package.name.clone(), archive.to_owned());
    }
    Ok(wanted)
}

/// Follows the dependencies through the lock. The registry is asked about a package only once a
/// dependant has been found to want it.
fn lay_out(
    context: Context<'_>,
    npm: &Npm<'_>,
    locked: &Packages,
    wanted: &BTreeMap<String, String>,
    usual: &Entries,
    built: Option<&str>,
) -> Result<Entries, Error> {
    let mut releases = Releases::of(usual);
    for (place, package) in locked {
        releases.entries_for(place, package)?;
    }
    let scratch = context.user.scratch()?;
    loop {
        let Tree { entries, unknown } = Tree::follow(locked, wanted, usual, built, &releases)?;
        if unknown.is_empty() {
            return Ok(entries);
        }
        releases.look_up(npm, &unknown, locked, scratch.path())?;
    }
}

fn write_project(
    folder: &Path,
    wanted: &BTreeMap<String, String>,
    mut entries: Entries,
) -> Result<(), Error> {
    let mut exact = BTreeMap::new();
    for (name, range) in wanted {
        let entry = entries.get(&format!("node_modules/{name}"));
        let entry = entry.ok_or_else(|| LockMismatch::NotLocked(name.clone()))?;
        let is_archive = range.starts_with("file:");
        exact.insert(
            name,
            if is_archive { Value::from(&**range) } else { entry["version"].clone() },
        );
    }
    let project = json!({ "private": true, "dependencies": exact });
    file::write(&folder.join("package.json"), project.to_string().as_bytes())?;
    // Since this differs from the project, npm works out anew which packages are optional.
    entries.insert(String::new(), json!({}));
    let package_lock = json!({ "lockfileVersion": 3, "requires": true, "packages": entries });
    Ok(file::write_json(&folder.join("package-lock.json"), &package_lock)?)
}
