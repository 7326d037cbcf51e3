//! Builds a pack from an addon's manifest or from a folder of skills.

use std::path::Path;

use stockade_document::{Problem, decode};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::addon::Manifest;
use stockade_manifest::risk::{Audit, Verdict};
use stockade_policy::signing::SigningKey;
use stockade_store::{Error as StoreError, file};
use stockade_types::PackName;

use super::pack::{check_manifest_fits_pack, check_name_and_version};
use super::payload::{MAX_FILE_BYTES, MAX_FILES};
use super::{Pack, Payload};
use crate::paths::manifest_at;
use crate::{Error, PackError};

pub struct BuildOptions<'a> {
    /// An addon's manifest, a manifest's folder, or a folder of skills.
    pub path: &'a Path,
    /// `@namespace/name`. For an addon, `@namespace` is enough.
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub description: Option<&'a str>,
}

/// A signed pack that is not written to a file yet.
pub struct Built {
    pub name: PackName,
    pub version: String,
    pub bytes: Vec<u8>,
}

/// What goes into a pack. The name and the version are not checked yet.
struct Contents {
    name: String,
    version: String,
    description: String,
    payload: Payload,
}

pub fn build(options: &BuildOptions<'_>, key: &SigningKey) -> Result<Built, Error> {
    let Contents { name, version, description, payload } = match manifest_at(options.path) {
        Some(manifest) => addon_contents(options, &manifest)?,
        None => skills_contents(options)?,
    };
    let name = check_name_and_version(&name, &version)?;
    let bytes = Pack::seal(&name, &version, &description, &payload, key)
        .map_err(StoreError::invalid(options.path))?;
    Ok(Built { name, version, bytes })
}

/// Reads an addon's manifest. Whatever the options leave out is taken from the manifest.
fn addon_contents(options: &BuildOptions<'_>, manifest_file: &Path) -> Result<Contents, Error> {
    let bytes = file::read(manifest_file, MAX_MANIFEST_BYTES)?;
    let (manifest, _) = Manifest::parse(&bytes).map_err(StoreError::invalid(manifest_file))?;
    if Audit::of(&manifest).verdict == Verdict::Fail {
        let problem =
            Problem::new("it fails its audit").with_hint("`stockade addon audit` says why");
        return Err(StoreError::invalid(options.path)(problem).into());
    }

    let addon = &manifest.addon;
    let mut name = with_at_sign(options.name);
    if !name.contains('/') {
        name = format!("{name}/{}", addon.name);
    }
    let version = options.version.unwrap_or(&addon.version);
    check_manifest_fits_pack(&manifest, &name, version)
        .map_err(StoreError::invalid(options.path))?;
    Ok(Contents {
        name,
        version: version.to_owned(),
        description: options.description.unwrap_or(&addon.description).to_owned(),
        payload: Payload::Addon(decode(&bytes)?),
    })
}

fn skills_contents(options: &BuildOptions<'_>) -> Result<Contents, Error> {
    let files = read_skills(options.path)?;
    Ok(Contents {
        name: with_at_sign(options.name),
        version: options.version.ok_or(PackError::NoVersion)?.to_owned(),
        description: options.description.unwrap_or_default().to_owned(),
        payload: Payload::Skills(files),
    })
}

fn with_at_sign(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
}

/// Reads the files below `root`, but no hidden file, because keys are kept in hidden files.
fn read_skills(root: &Path) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    // Past the limit the pack will be refused, so there is no point in reading further folders.
    while files.len() <= MAX_FILES
        && let Some(folder) = folders.pop()
    {
        for path in file::entries(&folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with('.') || name.ends_with(".ctxpkg") {
                continue;
            }
            let relative = path_in_pack(root, &path)?;
            if path.is_dir() {
                folders.push(path);
            } else {
                files.push((relative, file::read(&path, MAX_FILE_BYTES)?));
            }
        }
    }
    if files.is_empty() {
        return Err(PackError::NoFiles(root.to_owned()).into());
    }
    files.sort();
    Ok(files)
}

fn path_in_pack(root: &Path, path: &Path) -> Result<String, StoreError> {
    if !path.is_symlink()
        && let Some(relative) = path.strip_prefix(root).ok().and_then(Path::to_str)
    {
        return Ok(relative.to_owned());
    }
    let problem = Problem::new("a pack holds no link, and no name that is not UTF-8")
        .with_hint("copy or rename it");
    Err(StoreError::invalid(path)(problem))
}
