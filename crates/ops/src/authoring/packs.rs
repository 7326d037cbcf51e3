//! Builds, signs and publishes packs.

use std::path::{Path, PathBuf};

use stockade_install::packs::{self, BuildOptions};
use stockade_store::{file, read_signing_key};
use stockade_types::PackName;

use crate::context::Ops;
use crate::error::Error;

pub struct PackBuild {
    /// An addon's manifest, or a folder of skills.
    pub path: PathBuf,
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    /// A signing key's file, in place of the user's own key.
    pub key: Option<PathBuf>,
    pub out: Option<PathBuf>,
}

pub struct BuiltPack {
    pub name: PackName,
    pub version: String,
    pub public_key: String,
    pub file: PathBuf,
}

pub fn build_pack(ops: &Ops, build: PackBuild) -> Result<BuiltPack, Error> {
    let key = match &build.key {
        Some(path) => read_signing_key(path)?,
        None => ops.store().signing_key("publisher")?,
    };
    let options = BuildOptions {
        path: &build.path,
        name: &build.name,
        version: build.version.as_deref(),
        description: build.description.as_deref(),
    };
    let built = packs::build(&options, &key)?;
    let base_name = built.name.rsplit('/').next().unwrap_or_default();
    let file = build.out.unwrap_or_else(|| format!("{base_name}-{}.ctxpkg", built.version).into());
    file::write_public(&file, &built.bytes)?;
    Ok(BuiltPack { name: built.name, version: built.version, public_key: key.public_key(), file })
}

/// Adds a built pack to a registry's folder, and returns the pack's name and version.
pub fn publish_pack(pack: &Path, registry: &Path) -> Result<String, Error> {
    Ok(packs::publish(pack, registry)?)
}
