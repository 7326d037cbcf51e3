//! What staging needs to know about a candidate.

use std::collections::BTreeMap;

use stockade_manifest::addon::{Dependency, Manifest};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{PackageManagerPermit, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::Sha256Hash;

use crate::forms::bundle::Bundle;
use crate::packs::{FetchedPack, Selection};
use crate::{Download, Error, LockMismatch, LockedCode, Origin};

/// A candidate exactly as the rules saw it. Staging changes only copies of these fields.
pub(crate) struct InstallPlan {
    pub(crate) server: ServerEntry,
    pub(crate) manifest: Manifest,
    pub(crate) origin: Origin,
    pub(crate) provenance: Provenance,
    pub(crate) additions: Additions,
    pub(crate) download: Option<Download>,
    /// The packs of skills that are installed along with the addon.
    pub(crate) dependencies: Vec<Dependency>,
    /// The pack that held the manifest.
    pub(crate) pack: Option<FetchedPack>,
    pub(crate) bundle: Option<Bundle>,
    /// What a team's lock says that the download has to be.
    pub(crate) lock: Option<LockedCode>,
}

impl InstallPlan {
    /// Whether anything has to be put in an install's folder.
    pub(super) fn needs_folder(&self) -> bool {
        self.download.is_some() || !self.dependencies.is_empty()
    }

    /// The hash of each platform's artifact, if the download is one.
    pub(super) fn artifact_hashes(&self) -> BTreeMap<String, Sha256Hash> {
        let Some(Download::Artifact(_)) = self.download else { return BTreeMap::new() };
        let artifacts = self.manifest.artifacts.iter();
        artifacts.map(|(platform, artifact)| (platform.clone(), artifact.sha256)).collect()
    }

    /// Chooses the release of a pack of skills: the lock's, or else the newest in its range.
    pub(super) fn release_of<'a>(
        &'a self,
        dependency: &'a Dependency,
    ) -> Result<Selection<'a>, LockMismatch> {
        let Dependency { name, version_req, .. } = dependency;
        let Some(lock) = &self.lock else { return Ok(Selection::NewestIn(version_req)) };
        let locked = lock.skills.get(&**name);
        let version = &locked.ok_or_else(|| LockMismatch::NotLocked(name.to_string()))?.version;
        if !version.parse().is_ok_and(|version| version_req.matches(&version)) {
            return Err(LockMismatch::NotAskedFor {
                locked: format!("{name} {version}"),
                dependant: "the addon".to_owned(),
                wanted: format!("{name} {version_req}"),
            });
        }
        Ok(Selection::Exact(version))
    }

    pub(super) fn permit_package_manager(
        &self,
        rules: &Rules,
    ) -> Result<PackageManagerPermit, Error> {
        Ok(rules.permit_package_install(&self.server, &self.provenance)?)
    }
}
