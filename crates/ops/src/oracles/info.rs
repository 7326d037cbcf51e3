//! Describes the oracles that are bundled, installed or in a folder.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stockade_console::protocol::Identity;
use stockade_diagnostics::explain;
use stockade_launch::oracle::{
    BundledManifests, OracleCatalog, Origin, enforcement, read_manifest,
};
use stockade_launch::{Report, UserContext};
use stockade_manifest::oracle::OracleManifest;
use stockade_manifest::plugin::FILE_NAME;

use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces::warn_of_stale_indexes;

pub(crate) fn catalog(user: &UserContext) -> OracleCatalog {
    let bundled =
        BundledManifests { by_name: stockade_oracles::manifest, all: stockade_oracles::manifests };
    OracleCatalog::new(&user.store, bundled)
}

pub struct OracleInfo {
    pub manifest: OracleManifest,
    pub origin: Origin,
    pub enforcement: Report,
}

impl OracleInfo {
    pub(crate) fn new(user: &UserContext, manifest: OracleManifest, origin: Origin) -> Self {
        Self { enforcement: enforcement(user, &manifest), manifest, origin }
    }

    pub fn identity(&self) -> Identity {
        Identity::of(&self.manifest, &self.origin)
    }

    pub fn to_json(&self) -> Value {
        let Identity { marketplace, official, .. } = self.identity();
        let mut report = json!(self.manifest);
        report["marketplace"] = marketplace.into();
        report["official"] = official.into();
        report["enforcement"] = json!(self.enforcement);
        report
    }
}

/// Every oracle. Each that cannot run gets a warning.
pub fn list(ops: &Ops) -> Result<Vec<OracleInfo>, Error> {
    let rules = ops.rules()?;
    let catalog = catalog(ops.user());
    let all = catalog.list()?;
    for installed in ops.store().installed_oracles()? {
        if let Err(error) = catalog.load(&installed) {
            ops.warn(&explain(&error));
        }
    }
    warn_of_stale_indexes(ops, &rules);
    let mut listed = Vec::new();
    for (manifest, origin) in all {
        if let Err(refusal) = origin.check_rules(&rules, &manifest) {
            ops.warn(&format!("`{}` does not run: {}", manifest.name, explain(&refusal)));
        }
        listed.push(OracleInfo::new(ops.user(), manifest, origin));
    }
    Ok(listed)
}

/// `typed` is an oracle's name or a folder.
pub fn info(ops: &Ops, typed: &str) -> Result<OracleInfo, Error> {
    if let Some(folder) = typed_folder(ops, typed) {
        let (manifest, _) = read_manifest(&folder)?;
        return Ok(OracleInfo::new(ops.user(), manifest, Origin::Folder));
    }
    let oracle = catalog(ops.user()).get(typed)?;
    Ok(OracleInfo::new(ops.user(), oracle.manifest, oracle.origin))
}

/// The folder that was typed, unless the text is an oracle's name. A folder that happens to have
/// such a name is written as `./NAME`.
pub(super) fn typed_folder(ops: &Ops, typed: &str) -> Option<PathBuf> {
    let path = Path::new(typed);
    let is_unknown_name =
        || matches!(catalog(ops.user()).get(typed), Err(stockade_launch::Error::NoOracle { .. }));
    let is_path = typed.starts_with(['.', '/']) || path.exists() && is_unknown_name();
    if !is_path {
        return None;
    }
    match path.parent() {
        Some(folder) if path.ends_with(FILE_NAME) => Some(folder.to_owned()),
        _ => Some(path.to_owned()),
    }
}
