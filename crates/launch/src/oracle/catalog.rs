//! Every oracle that can be asked for by name. No two share one.

use stockade_diagnostics::text;
use stockade_manifest::oracle::OracleManifest;
use stockade_store::{Error as StoreError, InstalledOracle, Store};
use stockade_types::Sha256Hash;

use super::{Oracle, Origin, read_manifest};
use crate::Error;

#[derive(Debug, Clone)]
pub struct Catalog {
    /// The bundled oracles' names and manifests.
    bundled: Vec<(&'static str, String)>,
    folders: Vec<Oracle>,
    store: Store,
}

impl Catalog {
    pub fn new(store: &Store, bundled: impl Iterator<Item = (&'static str, String)>) -> Self {
        Self { bundled: bundled.collect(), folders: Vec::new(), store: store.clone() }
    }

    pub fn is_bundled(&self, name: &str) -> bool {
        self.bundled.iter().any(|(bundled, _)| *bundled == name)
    }

    /// Adds one for as long as this value lasts. It hides an installed one of its name.
    pub fn add(&mut self, oracle: Oracle) -> Result<(), Error> {
        let name = &oracle.manifest.name;
        if self.is_bundled(name) || self.folders.iter().any(|other| other.manifest.name == *name) {
            return Err(Error::OracleNameTaken(name.clone()));
        }
        self.folders.push(oracle);
        Ok(())
    }

    /// Without those whose manifests cannot be read, which [`Self::get`] explains.
    pub fn list(&self) -> Result<Vec<(OracleManifest, Origin)>, Error> {
        let mut all = Vec::new();
        for (_, text) in &self.bundled {
            all.push((OracleManifest::parse(text.as_bytes())?, Origin::Bundled));
        }
        all.extend(self.folders.iter().map(|oracle| (oracle.manifest.clone(), Origin::Folder)));
        for installed in self.store.installed_oracles()? {
            let read = read_manifest(&self.store.oracle_folder(&installed)).ok();
            let manifest = read.filter(|(_, hash)| *hash == installed.manifest_sha256);
            all.extend(manifest.map(|(one, _)| (one, Origin::Marketplace(installed.marketplace))));
        }
        all.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        all.dedup_by(|later, earlier| later.0.name == earlier.0.name);
        Ok(all)
    }

    /// `typed` may start with the origin, as in `acme/pdf.is-signed`.
    pub fn get(&self, typed: &str) -> Result<Oracle, Error> {
        let (origin, name) = typed.split_once('/').unzip();
        let found = self.find(name.unwrap_or(typed))?;
        found.filter(|found| origin.is_none_or(|origin| origin == found.origin.label())).ok_or_else(
            || {
                let all = self.list().unwrap_or_default();
                let closest = text::closest(typed, all.iter().map(|(one, _)| one.name.as_str()));
                Error::NoOracle { name: typed.to_owned(), closest: closest.map(str::to_owned) }
            },
        )
    }

    fn find(&self, name: &str) -> Result<Option<Oracle>, Error> {
        if let Some((_, text)) = self.bundled.iter().find(|(bundled, _)| *bundled == name) {
            let (manifest, manifest_sha256) =
                (OracleManifest::parse(text.as_bytes())?, Sha256Hash::of(text));
            return Ok(Some(Oracle {
                manifest,
                manifest_sha256,
                origin: Origin::Bundled,
                binary: None,
            }));
        }
        if let Some(oracle) = self.folders.iter().find(|oracle| oracle.manifest.name == name) {
            return Ok(Some(oracle.clone()));
        }
        let installed = self.store.installed_oracles()?.into_iter().find(|one| one.name == name);
        installed.map(|installed| self.load(&installed)).transpose()
    }

    /// Reads an installed oracle, if it is what the lock file says.
    pub fn load(&self, installed: &InstalledOracle) -> Result<Oracle, Error> {
        let InstalledOracle { name, version, marketplace, .. } = installed.clone();
        if installed.yanked {
            return Err(Error::Yanked { name, version, marketplace });
        }
        let tampered = |source: Option<StoreError>| Error::Tampered { name: name.clone(), source };
        let oracle =
            Oracle::read(&self.store.oracle_folder(installed)).map_err(|e| tampered(Some(e)))?;
        let is_as_locked = oracle.manifest_sha256 == installed.manifest_sha256
            && oracle.binary_sha256().as_ref() == Some(&installed.binary_sha256)
            && oracle.manifest.name == name;
        match is_as_locked {
            true => Ok(Oracle { origin: Origin::Marketplace(marketplace), ..oracle }),
            false => Err(tampered(None)),
        }
    }
}
