//! Paths as users give them, and as entries hold them.

use std::path::{Path, PathBuf};

use stockade_types::template;

use crate::Error;

/// A path as an entry holds it.
pub(crate) fn stored(path: &Path) -> Result<String, Error> {
    let text = path.to_str().ok_or_else(|| stockade_launch::Error::NotUtf8(path.to_owned()))?;
    Ok(template::literal(text))
}

/// The manifest that a path means, if it is a file or a folder that has one.
pub(crate) fn manifest_in(path: &Path) -> Option<PathBuf> {
    match path.is_dir() {
        true => stockade_manifest::addon::FILE_NAMES
            .iter()
            .map(|name| path.join(name))
            .find(|path| path.exists()),
        false => Some(path.to_owned()),
    }
}
