//! Describes the oracles that are bundled, installed or in a folder.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stockade_console::protocol::Identity;
use stockade_diagnostics::explain;
use stockade_launch::oracle::{
    BundledManifests, OracleCatalog, Origin, enforcement, read_manifest,
};
use stockade_launch::{Report, UserContext};
use stockade_manifest::oracle::{Meaning, OracleManifest};
use stockade_manifest::plugin::FILE_NAME;
use stockade_store::InstalledOracle;

use super::filter::Filter;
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

pub struct Listing {
    pub oracles: Vec<OracleInfo>,
    /// What to ask first, if the filter names a type.
    pub first_sweep: Option<Vec<String>>,
}

/// The oracles that pass the filter. Each oracle that cannot run gets a warning.
pub fn list(ops: &Ops, filter: &Filter) -> Result<Listing, Error> {
    let rules = ops.rules()?;
    let catalog = catalog(ops.user());
    let all = catalog.list()?;
    for installed in ops.store().installed_oracles()? {
        if let Err(error) = catalog.load(&installed) {
            ops.warn(&explain(&error));
        }
        let InstalledOracle { name, marketplace, .. } = &installed;
        if catalog.is_bundled(name) {
            ops.warn(&format!(
                "`{name}` means the oracle from {marketplace} until you remove that. \
                 The bundled one is `official/{name}`"
            ));
        }
    }
    warn_of_stale_indexes(ops, &rules);
    let mut oracles = Vec::new();
    let mut bundled = Vec::new();
    for (manifest, origin) in &all {
        match origin.check_rules(&rules, manifest) {
            Ok(()) if origin.is_official() => bundled.push(manifest.name.as_str()),
            Ok(()) => {}
            Err(refusal) => {
                ops.warn(&format!("`{}` does not run: {}", manifest.name, explain(&refusal)));
            }
        }
        let Meaning { question, one, zero, .. } = &manifest.meaning;
        if filter.keeps(&manifest.accepts, [&manifest.name, question, one, zero]) {
            oracles.push(OracleInfo::new(ops.user(), manifest.clone(), origin.clone()));
        }
    }
    let settings = &rules.config.console;
    let max_answers = settings.max_plugins_per_handle.min(settings.max_answers_per_file);
    Ok(Listing { oracles, first_sweep: filter.first_sweep(&bundled, max_answers) })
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
