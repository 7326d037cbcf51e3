//! Every oracle that can be asked for by name. Each name means exactly one oracle.
//!
//! No oracle can be installed under a bundled one's name. But a release may bundle a name that a
//! user has installed already. That name keeps its meaning, and `official/NAME` is the bundled one.

use stockade_diagnostics::text;
use stockade_manifest::oracle::OracleManifest;
use stockade_store::{InstalledOracle, Store};

use super::origin::Origin;
use super::run::{Oracle, read_manifest};
use crate::Error;

/// Where the `plugin.toml` of the bundled oracles come from.
#[derive(Debug, Clone, Copy)]
pub struct BundledManifests {
    pub by_name: fn(&str) -> Option<String>,
    pub all: fn() -> Vec<String>,
}

#[derive(Debug, Clone)]
pub struct OracleCatalog {
    bundled: BundledManifests,
    /// The oracles that were added from folders that the user named.
    folders: Vec<Oracle>,
    store: Store,
}

impl OracleCatalog {
    pub fn new(store: &Store, bundled: BundledManifests) -> Self {
        Self { bundled, folders: Vec::new(), store: store.clone() }
    }

    pub fn is_bundled(&self, name: &str) -> bool {
        (self.bundled.by_name)(name).is_some()
    }

    /// Whether the name is a bundled oracle's, and was not installed before it was bundled.
    pub fn is_reserved(&self, name: &str) -> bool {
        let installed = self.store.installed_oracles().unwrap_or_default();
        self.is_bundled(name) && !installed.iter().any(|oracle| oracle.name == name)
    }

    /// Adds an oracle to this catalog only. The oracle hides any other of the same name.
    pub fn add(&mut self, oracle: Oracle) -> Result<(), Error> {
        let name = &oracle.manifest.name;
        if self.folders.iter().any(|other| other.manifest.name == *name) {
            return Err(Error::OracleNameTaken(name.clone()));
        }
        self.folders.push(oracle);
        Ok(())
    }

    /// Lists the oracles, sorted by name. An installed oracle whose manifest is damaged is left
    /// out, and [`Self::get`] says why.
    pub fn list(&self) -> Result<Vec<(OracleManifest, Origin)>, Error> {
        let mut all = Vec::new();
        for oracle in &self.folders {
            all.push((oracle.manifest.clone(), Origin::Folder));
        }
        for installed in self.store.installed_oracles()? {
            if let Ok((manifest, hash)) = read_manifest(&self.store.oracle_folder(&installed))
                && hash == installed.manifest_sha256
            {
                all.push((manifest, Origin::Marketplace(installed.marketplace)));
            }
        }
        for text in (self.bundled.all)() {
            all.push((OracleManifest::parse(text.as_bytes())?, Origin::Bundled));
        }
        // The sort is stable, so of two oracles with one name, the one that was added first stays.
        all.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
        all.dedup_by(|(one, _), (other, _)| one.name == other.name);
        Ok(all)
    }

    /// Finds an oracle by its name, which may start with its origin, as in `acme/pdf.is-signed`.
    pub fn get(&self, typed: &str) -> Result<Oracle, Error> {
        let (origin, name) = match typed.split_once('/') {
            Some((origin, name)) => (Some(origin), name),
            None => (None, typed),
        };
        let is_official = origin == Some(Origin::Bundled.label());
        let found = if is_official { self.find_bundled(name)? } else { self.find(name)? };
        if let Some(oracle) = found
            && origin.is_none_or(|origin| origin == oracle.origin.label())
        {
            return Ok(oracle);
        }
        let all = self.list().unwrap_or_default();
        let closest = text::closest(typed, all.iter().map(|(manifest, _)| manifest.name.as_str()));
        Err(Error::NoOracle { name: typed.to_owned(), closest: closest.map(str::to_owned) })
    }

    fn find(&self, name: &str) -> Result<Option<Oracle>, Error> {
        if let Some(oracle) = self.folders.iter().find(|oracle| oracle.manifest.name == name) {
            return Ok(Some(oracle.clone()));
        }
        let installed = match self.store.installed_oracles() {
            Ok(installed) => installed,
            // The bundled oracles do not depend on the lockfile.
            Err(_) if self.is_bundled(name) => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        match installed.iter().find(|installed| installed.name == name) {
            Some(installed) => Ok(Some(self.load(installed)?)),
            None => self.find_bundled(name),
        }
    }

    fn find_bundled(&self, name: &str) -> Result<Option<Oracle>, Error> {
        let manifest = (self.bundled.by_name)(name);
        Ok(manifest.map(|manifest| Oracle::bundled(&manifest)).transpose()?)
    }

    /// Reads an installed oracle, and checks that its files are those that the lockfile lists.
    pub fn load(&self, installed: &InstalledOracle) -> Result<Oracle, Error> {
        let InstalledOracle { name, version, marketplace, .. } = installed.clone();
        if installed.yanked {
            return Err(Error::Yanked { name, version, marketplace });
        }
        let mut oracle = match Oracle::read(&self.store.oracle_folder(installed)) {
            Ok(oracle) => oracle,
            Err(error) => return Err(Error::Tampered { name, source: Some(error) }),
        };
        let matches_lockfile = oracle.manifest_sha256 == installed.manifest_sha256
            && oracle.binary_sha256() == Some(installed.binary_sha256)
            && oracle.manifest.name == name;
        if !matches_lockfile {
            return Err(Error::Tampered { name, source: None });
        }
        oracle.origin = Origin::Marketplace(marketplace);
        Ok(oracle)
    }
}
