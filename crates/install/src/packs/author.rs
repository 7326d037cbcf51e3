//! Builds packs, and lays them out as a registry that any static web server can host.

use std::cmp::Reverse;
use std::fs::File;
use std::path::Path;

use stockade_document::Problem;
use stockade_manifest::addon::Manifest;
use stockade_manifest::risk::{Audit, Verdict};
use stockade_policy::signing::SigningKey;
use stockade_store::file;
use stockade_types::{sha256_hex, split_pack};

use super::format::{LARGEST_FILE, MOST_FILES};
use super::registry::{Index, Release, path_of};
use super::{Pack, Payload};
use crate::Error;
use crate::paths::manifest_in;

pub struct BuildOrder<'a> {
    /// An addon's manifest or its folder, or else a folder of skills.
    pub path: &'a Path,
    /// `@namespace/name`. An addon's pack needs only `@namespace`.
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub description: Option<&'a str>,
}

pub struct Built {
    pub name: String,
    pub version: String,
    pub bytes: Vec<u8>,
}

pub fn build(order: &BuildOrder<'_>, key: &SigningKey) -> Result<Built, Error> {
    let (mut name, mut version) =
        (format!("@{}", order.name.trim_start_matches('@')), order.version.map(str::to_owned));
    let mut description = order.description.map(str::to_owned);
    let invalid = |problem| Error::from(stockade_store::Error::invalid(order.path)(problem));
    let payload = match manifest_in(order.path) {
        Some(path) => {
            let bytes = file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?;
            let (manifest, _) =
                Manifest::parse(&bytes).map_err(stockade_store::Error::invalid(&path))?;
            if Audit::of(&manifest).verdict == Verdict::Fail {
                return Err(invalid(
                    Problem::new("it fails its audit").with_hint("`stockade addon audit` says why"),
                ));
            }
            if !name.contains('/') {
                name = format!("{name}/{}", manifest.addon.name);
            }
            check_addon_pack(
                &manifest,
                &name,
                version.get_or_insert(manifest.addon.version.clone()),
            )
            .map_err(invalid)?;
            description.get_or_insert(manifest.addon.description);
            Payload::Addon(stockade_document::decode(&bytes)?)
        }
        None => Payload::Skills(files_in(order.path)?),
    };
    let version = version.ok_or_else(|| {
        Problem::new("a pack of skills needs a version").with_hint("add --version 1.0.0")
    })?;
    split_pack(&format!("{name}@{version}"))?;
    let bytes = Pack::seal(&name, &version, &description.unwrap_or_default(), &payload, key)
        .map_err(invalid)?;
    Ok(Built { name, version, bytes })
}

pub(crate) fn check_addon_pack(
    manifest: &Manifest,
    name: &str,
    version: &str,
) -> Result<(), Problem> {
    let own = &manifest.addon;
    if name.rsplit('/').next() != Some(&own.name) || version != own.version {
        return Err(Problem::new(format!(
            "its manifest is for {} {}, not {name} {version}",
            own.name, own.version
        )));
    }
    match manifest.dependencies.iter().any(|dependency| dependency.name == name) {
        true => Err(Problem::new("it depends on itself")),
        false => Ok(()),
    }
}

/// Hidden files are left out, since they are where keys are. A link is refused.
fn files_in(root: &Path) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop().filter(|_| files.len() <= MOST_FILES) {
        for path in file::entries(&folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let relative =
                path.strip_prefix(root).ok().and_then(Path::to_str).filter(|_| !path.is_symlink());
            match relative {
                _ if name.starts_with('.') || name.ends_with(".ctxpkg") => {}
                None => {
                    let problem =
                        Problem::new("a pack holds no link, and no name that is not UTF-8");
                    return Err(stockade_store::Error::invalid(&path)(
                        problem.with_hint("copy or rename it"),
                    )
                    .into());
                }
                Some(_) if path.is_dir() => folders.push(path),
                Some(relative) => {
                    files.push((relative.to_owned(), file::read(&path, LARGEST_FILE)?))
                }
            }
        }
    }
    if files.is_empty() {
        return Err(Problem::new(format!("`{}` has no file to pack", root.display()))
            .with_hint("check the path")
            .into());
    }
    files.sort();
    Ok(files)
}

/// Adds a built pack to the registry in `root`, and returns its name and version.
pub fn publish(pack_file: &Path, root: &Path) -> Result<String, Error> {
    let bytes = file::read(pack_file, file::LARGEST_BYTES)?;
    let Pack { name, version, payload, .. } =
        Pack::open(&bytes).map_err(stockade_store::Error::invalid(pack_file))?;
    let (folder, title) = (root.join(path_of(&name)), format!("{name}@{version}"));
    let lock = std::fs::create_dir_all(&folder)
        .and_then(|()| File::open(&folder))
        .and_then(|f| f.lock().map(|()| f));
    let _locked = lock.map_err(stockade_store::Error::io("create", &folder))?;

    let (index_file, download) =
        (folder.join("index.json"), folder.join(&version).join("download"));
    let mut index: Index = file::read_json(&index_file, "correct the file")?.unwrap_or_default();
    if index.versions.iter().any(|release| release.version == version) {
        let published = file::parse_if_present(&download, Pack::open)?;
        return match published.is_some_and(|published| published.payload == payload) {
            true => Ok(title),
            false => Err(Problem::new(format!("{title} is already published, with other content"))
                .with_hint("raise the version")
                .into()),
        };
    }
    file::write_public(&download, &bytes)?;
    index.versions.push(Release { version, artifact_sha256: sha256_hex(&bytes), yanked: false });
    index.versions.sort_by_key(|release| Reverse(semver::Version::parse(&release.version).ok()));
    file::write_public(&index_file, format!("{:#}\n", serde_json::json!(index)).as_bytes())?;
    Ok(title)
}
