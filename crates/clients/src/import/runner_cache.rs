//! Finds the copy of a package that `npx`, `uvx` or `pipx` has been running.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package, normal_pypi_name};

/// Gives a package without a version the version that its runner last fetched, so that an import
/// does not upgrade the server.
pub(super) fn with_version_in_use(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
) -> Package {
    if package.version.as_ref().is_some_and(|version| version != "latest") {
        return package.clone();
    }
    let version = match package.ecosystem {
        Ecosystem::Npm => npm_version(user, project, package),
        Ecosystem::Pypi => python_version(user, package),
    };
    // Parsing again checks the version, which comes from the package's own files.
    if let Some(version) = version
        && let Ok(in_use) = package.at(Some(&version)).to_string().parse::<Package>()
        && in_use.is_exact()
    {
        return in_use;
    }
    package.clone()
}

/// Lists the folders in which an npm package is installed: the project's own copy first, and then
/// the copies in the cache of `npx`, newest first.
pub(super) fn npm_installs(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
) -> Vec<PathBuf> {
    let cache = folder_or(user, "npm_config_cache", user.home.join(".npm"));
    let mut roots = file::entries(&cache.join("_npx"));
    roots.sort_by_key(|root| Reverse(modified(&root.join("node_modules"))));
    if let Some(project) = project {
        roots.insert(0, project.to_owned());
    }
    roots
        .iter()
        .map(|root| root.join("node_modules").join(&package.name))
        .filter(|folder| folder.is_dir())
        .collect()
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn npm_version(user: &UserContext, project: Option<&Path>, package: &Package) -> Option<String> {
    for install in npm_installs(user, project, package) {
        // An unreadable file is skipped, so its error needs no hint.
        if let Ok(Some(manifest)) = file::read_json::<Value>(&install.join("package.json"), "")
            && let Some(version) = manifest["version"].as_str()
        {
            return Some(version.to_owned());
        }
    }
    None
}

fn python_version(user: &UserContext, package: &Package) -> Option<String> {
    // A runner prefers an installed tool to its cache.
    let data = folder_or(user, "XDG_DATA_HOME", user.home.join(".local/share"));
    let tools = ["uv/tools", "pipx/venvs"].map(|folder| data.join(folder).join(&package.name));
    if let Some(version) = last_installed_version(&tools, package) {
        return Some(version);
    }

    let cache = folder_or(user, "XDG_CACHE_HOME", user.home.join(".cache"));
    let uv_cache = folder_or(user, "UV_CACHE_DIR", cache.join("uv"));
    let mut cached = file::entries(&uv_cache.join("archive-v0"));
    cached.extend(file::entries(&cache.join("pipx")));
    last_installed_version(&cached, package)
}

/// Returns the version in the package's most recent `.dist-info` folder. Each root is a virtual
/// environment or an unpacked wheel.
fn last_installed_version(roots: &[PathBuf], package: &Package) -> Option<String> {
    let mut folders = roots.to_vec();
    for root in roots {
        let libraries = file::entries(&root.join("lib"));
        folders.extend(libraries.iter().map(|library| library.join("site-packages")));
    }

    let mut installs = Vec::new();
    for path in folders.iter().flat_map(|folder| file::entries(folder)) {
        if let Some(version) = version_in_dist_info(&path, package) {
            installs.push((modified(&path), version.to_owned()));
        }
    }
    let (_, version) = installs.into_iter().max()?;
    Some(version)
}

/// Reads the version from `NAME-VERSION.dist-info`, if the name is the package's name.
fn version_in_dist_info<'a>(path: &'a Path, package: &Package) -> Option<&'a str> {
    let (name, version) =
        path.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
    if normal_pypi_name(name) == package.name { Some(version) } else { None }
}

fn folder_or(user: &UserContext, variable: &str, default: PathBuf) -> PathBuf {
    user.variable(variable).map_or(default, PathBuf::from)
}
