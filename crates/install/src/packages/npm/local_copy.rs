//! Finds the copy of a package that npx would run without asking a registry.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_launch::runtimes::fits_range;
use stockade_manifest::runner::{Invocation, Runner};
use stockade_store::file;
use stockade_types::package::Package;

use super::layers::{nearest_package, package_json, project_root};
use super::tools::read_layers;
use crate::Error;
use crate::packages::runner_context::RunnerContext;

/// Looks where npx does, in its order: for a command of that name, and then for the package.
pub(in crate::packages) fn find(
    runner: &RunnerContext,
    invocation: &Invocation,
) -> Result<Option<PathBuf>, Error> {
    let Some(package) = invocation.package() else { return Ok(None) };
    if matches!(invocation.runner, Runner::PnpmDlx | Runner::YarnDlx) {
        return Ok(None);
    }
    let global = read_layers(runner)?.global_prefix;
    let folder = runner.folder.as_deref();
    let projects = folder.map(|folder| [nearest_package(folder), project_root(folder)]);
    let projects = projects.as_ref().map_or(&[][..], |projects| projects);

    let name = invocation.operand.as_str();
    if invocation.bin.is_none() && !name.contains('/') {
        let own = projects.iter().filter_map(|project| command_of(project, Some(name)));
        let above = projects.iter().take(1).flat_map(|project| project.ancestors());
        let installed = above.map(|folder| folder.join("node_modules/.bin").join(name));
        if let Some(command) =
            own.chain(installed).chain([global.join("bin").join(name)]).find(|path| path.is_file())
        {
            return Ok(Some(command));
        }
    }

    let mut roots: Vec<_> = projects.iter().map(|project| project.join("node_modules")).collect();
    if invocation.bin.is_none() {
        roots.push(global.join("lib/node_modules"));
    }
    let mut copies = roots.iter().map(|root| root.join(&package.name));
    let Some(copy) = copies.find(|copy| is_wanted_version(copy, package)) else { return Ok(None) };
    let command = command_of(&copy, invocation.bin.as_deref());
    let name = invocation.bin.as_deref().unwrap_or(package.base_name());
    Ok(command.map(|command| linked_as(name, &command, &global).unwrap_or(command)))
}

/// Finds npm's link to a command, since a script may act on the name that it is started by.
fn linked_as(name: &str, command: &Path, global: &Path) -> Option<PathBuf> {
    let modules = command.ancestors().find(|folder| folder.ends_with("node_modules"))?;
    let folders = [modules.join(".bin"), global.join("bin")];
    let mut links: Vec<_> = folders.iter().flat_map(|folder| file::entries(folder)).collect();
    links.retain(|link| file::resolve(link) == file::resolve(command));
    links.iter().find(|link| link.ends_with(name)).or(links.first()).cloned()
}

/// A tag, such as `latest`, is always looked up in the registry.
fn is_wanted_version(copy: &Path, package: &Package) -> bool {
    let manifest = package_json(copy);
    let Some(version) = manifest["version"].as_str() else { return false };
    match package.version.as_deref() {
        None => true,
        Some(tag) if tag.starts_with(|c: char| c.is_ascii_alphabetic()) => false,
        Some(range) => fits_range(version, range) == Some(true),
    }
}

/// Finds the command of that name in a package's folder, or else the package's default command.
fn command_of(folder: &Path, name: Option<&str>) -> Option<PathBuf> {
    let manifest = package_json(folder);
    let usual_name = manifest["name"].as_str().unwrap_or_default().rsplit('/').next()?;
    let path = match (&manifest["bin"], name) {
        (Value::String(path), _) if name.is_none_or(|name| name == usual_name) => path,
        (Value::Object(bins), None)
            if bins.values().all(|path| Some(path) == bins.values().next()) =>
        {
            bins.values().next()?.as_str()?
        }
        (bins, _) => bins[name.unwrap_or(usual_name)].as_str()?,
    };
    Some(folder.join(path).components().collect())
}
