//! Adds a pack to a folder that any static web server can serve as a pack registry.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::Path;

use semver::Version;
use serde_json::json;
use stockade_store::{Error as StoreError, file};
use stockade_types::sha256_hex;

use super::Pack;
use super::index::{INDEX_FILE, Index, Release, pack_folder, release_file};
use crate::{Error, PackError};

/// Adds a built pack to the registry in `root`, and returns the pack's `NAME@VERSION`. Publishing
/// the same content again changes nothing.
pub fn publish(pack_file: &Path, root: &Path) -> Result<String, Error> {
    let bytes = file::read(pack_file, file::MAX_FILE_BYTES)?;
    let Pack { name, version, payload, .. } =
        Pack::open(&bytes).map_err(StoreError::invalid(pack_file))?;
    let title = format!("{name}@{version}");
    let folder = root.join(pack_folder(&name));
    let _exclusive = create_exclusively(&folder)?;

    let index_file = folder.join(INDEX_FILE);
    let download_file = folder.join(release_file(&version));
    let mut index: Index = file::read_json(&index_file, "correct the file")?.unwrap_or_default();
    if index.versions.iter().any(|release| release.version == version) {
        let published = file::parse_if_present(&download_file, Pack::open)?;
        if published.is_some_and(|published| published.payload == payload) {
            return Ok(title);
        }
        return Err(PackError::AlreadyPublished { name, version }.into());
    }

    file::write_public(&download_file, &bytes)?;
    index.versions.push(Release { version, artifact_sha256: sha256_hex(&bytes), yanked: false });
    index.versions.sort_by_key(|release| Reverse(Version::parse(&release.version).ok()));
    file::write_public(&index_file, format!("{:#}\n", json!(index)).as_bytes())?;
    Ok(title)
}

/// Creates a folder if necessary. Other publishers wait until the returned file is closed.
fn create_exclusively(folder: &Path) -> Result<File, StoreError> {
    fs::create_dir_all(folder).map_err(StoreError::io("create", folder))?;
    let file = File::open(folder).map_err(StoreError::io("lock", folder))?;
    file::lock(&file, folder)?;
    Ok(file)
}
