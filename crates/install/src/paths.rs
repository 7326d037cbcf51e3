//! Paths as users give them, and as entries store them.

use std::path::{Path, PathBuf};

use stockade_manifest::addon::FILE_NAMES;
use stockade_store::file;
use stockade_types::{Sha256Hash, template};

use crate::Error;

/// Converts a path to the stored form of [`template`], which an entry holds.
pub(crate) fn to_stored(path: &Path) -> Result<String, Error> {
    let text = path.to_str().ok_or_else(|| stockade_launch::Error::NotUtf8(path.to_owned()))?;
    Ok(template::literal(text))
}

/// Finds the addon's manifest in a folder. Any other path is taken to be the manifest itself.
pub(crate) fn manifest_at(path: &Path) -> Option<PathBuf> {
    if !path.is_dir() {
        return Some(path.to_owned());
    }
    FILE_NAMES.iter().map(|name| path.join(name)).find(|manifest| manifest.exists())
}

/// Hashes a regular file.
pub(crate) fn hash_file(path: &Path) -> Result<Sha256Hash, stockade_store::Error> {
    file::open_regular(path)
        .and_then(Sha256Hash::of_reader)
        .map_err(stockade_store::Error::io("read", path))
}
