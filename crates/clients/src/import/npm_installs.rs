//! Finds the copies of a package that `npx` has run, which may have saved files beside their code.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use stockade_launch::UserContext;
use stockade_store::file;
use stockade_types::package::Package;

/// Lists the folders in which an npm package is installed: the project's own copy first, and then
/// the copies in the cache of `npx`, newest first.
pub(super) fn npm_installs(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
) -> Vec<PathBuf> {
    let cache = user.variable("npm_config_cache").map_or(user.home.join(".npm"), PathBuf::from);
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
