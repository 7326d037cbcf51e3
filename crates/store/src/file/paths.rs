//! Questions about paths that have an answer even if the path does not exist.

use std::fs;
use std::path::{Path, PathBuf};

/// Resolves the links in the part of the path that exists, and keeps the rest as it is.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for ancestor in path.ancestors() {
        if let Ok(real) = fs::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            return real.components().chain(rest.components()).collect();
        }
    }
    path
}

/// Lists the paths in a folder, sorted. A folder that cannot be listed has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths: Vec<_> = listing.filter_map(Result::ok).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
