//! Chooses a Node by what a package's `engines` ask for.

use std::path::Path;

use nodejs_semver::{Range, Version};
use serde_json::Value;
use stockade_policy::server::ServerEntry;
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

/// Finds the first installed Node that is in the range.
pub fn find_node(user: &UserContext, range: &str) -> Option<Runtime> {
    let fits = |node: &Runtime| is_in_range(node, range);
    // Listing them all starts each one.
    if let Some(usual) = RuntimeKind::Node.first_on_path(user).filter(fits) {
        return Some(usual);
    }
    RuntimeKind::Node.installed(user).into_iter().find(fits)
}

/// If an addon runs on a Node that its package's `engines` rule out, returns what they ask for.
pub fn unmet_node_range(user: &UserContext, server: &ServerEntry) -> Option<String> {
    let path_of = |stored: &str| user.expand_path(stored, Path::new("/"));
    let script = path_of(&server.transport.command()?.program);
    // Only an install's interpreter is sure to be the user's own, and so may run unconfined.
    let node = path_of(
        server.interpreter.as_ref().filter(|_| script.starts_with(user.store.code_root()))?,
    );
    let range = node_range_of(&script).filter(|_| !node.starts_with(user.store.code_root()))?;
    (!is_in_range(&Runtime::at(user, &node)?, &range)).then_some(range)
}

/// A range that cannot be read rules out no Node.
fn is_in_range(node: &Runtime, range: &str) -> bool {
    let release = node.version.split('-').next().unwrap_or_default();
    fits_range(release, range).unwrap_or(true)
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
