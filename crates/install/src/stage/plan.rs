//! What staging needs to know about a candidate.

use stockade_manifest::addon::{Dependency, Manifest};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{PackageManagerPermit, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;

use crate::forms::bundle::Bundle;
use crate::packs::FetchedPack;
use crate::{Download, Error, Origin};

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
}

impl InstallPlan {
    /// Whether anything has to be put in an install's folder.
    pub(super) fn needs_folder(&self) -> bool {
        self.download.is_some() || !self.dependencies.is_empty()
    }

    pub(super) fn permit_package_manager(
        &self,
        rules: &Rules,
    ) -> Result<PackageManagerPermit, Error> {
        Ok(rules.permit_package_install(&self.server, &self.provenance)?)
    }
}
