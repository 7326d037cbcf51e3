//! Sources on this machine: a manifest, a `server.json` and a bundle.

use std::path::{Path, PathBuf};

use stockade_manifest::addon::Manifest;
use stockade_manifest::{MAX_MANIFEST_BYTES, plugin};
use stockade_store::{Error as StoreError, file};

use super::{Loaded, Origin};
use crate::Error;
use crate::forms::bundle::has_bundle_extension;
use crate::forms::listing::Listing;
use crate::paths::manifest_at;

pub(super) fn load(typed: &Path) -> Result<Loaded, Error> {
    let path = file::resolve(typed);
    if has_bundle_extension(&typed.to_string_lossy()) {
        load_bundle(&path)
    } else if path.extension().is_some_and(|extension| extension == "json") {
        load_listing(&path)
    } else {
        load_manifest(find_manifest(path)?)
    }
}

fn load_bundle(path: &Path) -> Result<Loaded, Error> {
    let file = file::open_regular(path).map_err(StoreError::io("read", path))?;
    Loaded::from_bundle(file, Origin::Form(path.display().to_string()))
}

fn load_listing(path: &Path) -> Result<Loaded, Error> {
    let bytes = file::read(path, MAX_MANIFEST_BYTES)?;
    let listing = Listing::parse(&bytes).map_err(StoreError::invalid(path))?;
    Ok(Loaded::from_listing(listing, Origin::Form(path.display().to_string())))
}

fn find_manifest(path: PathBuf) -> Result<PathBuf, Error> {
    if let Some(manifest) = manifest_at(&path) {
        return Ok(manifest);
    }
    // Parsing a plugin's or an oracle's manifest fails with an error that names the right command.
    let other_kind = path.join(plugin::FILE_NAME);
    if other_kind.exists() { Ok(other_kind) } else { Err(Error::NoManifest(path)) }
}

fn load_manifest(path: PathBuf) -> Result<Loaded, Error> {
    let bytes = file::read(&path, MAX_MANIFEST_BYTES)?;
    let (manifest, problems) = Manifest::parse(&bytes).map_err(StoreError::invalid(&path))?;
    let warnings = problems.iter().map(|problem| problem.as_warning_in(path.display())).collect();
    Ok(Loaded { warnings, ..Loaded::new(manifest, Origin::File(path)) })
}
