//! Questions about paths that have an answer even if the path does not exist.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;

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
    try_entries(folder).unwrap_or_default()
}

/// Like [`entries`], but only a folder that does not exist has none.
pub fn try_entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.map_err(Error::io("list", folder))?,
    };
    let mut paths = Vec::new();
    for entry in listing {
        paths.push(entry.map_err(Error::io("list", folder))?.path());
    }
    paths.sort();
    Ok(paths)
}
