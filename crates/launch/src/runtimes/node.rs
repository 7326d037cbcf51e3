//! Chooses a Node by what a package's `engines` ask for.

use std::path::Path;

use nodejs_semver::{Range, Version};
use serde_json::Value;
use stockade_store::file;

use super::{Runtime, RuntimeKind};
use crate::UserContext;

/// The file beside an install's `node_modules` that holds a Node's major version. It exists only if
/// the install's scripts built code which no other major version can load.
pub const NATIVE_BUILD_FILE: &str = "built-for-node";

/// Whether the version is in an npm range. `None` if either cannot be read.
pub fn fits_range(version: &str, range: &str) -> Option<bool> {
    Some(Range::parse(range).ok()?.satisfies(&Version::parse(version).ok()?))
}

/// Finds the first installed Node that is in the range. A range that cannot be read rules none out.
pub fn find_node(user: &UserContext, range: &str) -> Option<Runtime> {
    let fits = |node: &Runtime| {
        let release = node.version.split('-').next().unwrap_or_default();
        fits_range(release, range).unwrap_or(true)
    };
    // Listing them all starts each one.
    if let Some(usual) = RuntimeKind::Node.first_on_path(user).filter(fits) {
        return Some(usual);
    }
    RuntimeKind::Node.installed(user).into_iter().find(fits)
}

/// Returns the `engines.node` of the package that a script belongs to.
pub fn node_range_of(script: &Path) -> Option<String> {
    for folder in file::resolve(script).ancestors().skip(1) {
        // A file that cannot be read asks for nothing, so its error needs no hint.
        let Ok(Some(manifest)) = file::read_json::<Value>(&folder.join("package.json"), "") else {
            continue;
        };
        // A package's inner folder may have a file without a name, only to set its `type`.
        if manifest["name"].is_string() {
            return manifest["engines"]["node"].as_str().map(str::to_owned);
        }
    }
    None
}
