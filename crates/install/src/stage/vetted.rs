//! Downloads a candidate that has passed the rules.

use stockade_launch::UserContext;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_types::SourceId;

use super::fill::fill_folder;
use super::folder::StagingFolder;
use super::kept::{self, Filled};
use super::receipt::make_receipt;
use super::{InstallPlan, Staged};
use crate::entry_edit::start_in_chosen_folder;
use crate::lockfile::install_folder;
use crate::packages::{PACKAGE_FOLDER, ecosystem_in};
use crate::packs::FetchedPack;
use crate::{Context, Error, LockedCode, Lockfile};

/// A candidate that the rules allow. Nothing else can be staged.
pub struct Vetted {
    plan: InstallPlan,
}

impl Vetted {
    /// Must be called only by [`crate::Candidate::vet`], after every check has passed.
    pub(crate) fn new(plan: InstallPlan) -> Self {
        Self { plan }
    }

    /// Downloads what the user has approved, unless a failed trial has kept that very download.
    pub fn stage(self, context: Context<'_>) -> Result<Staged, Error> {
        let plan = &self.plan;
        let mut server = plan.server.clone();
        let mut packs = Vec::new();
        let mut download = None;
        if plan.needs_folder() {
            let filled = match kept::reuse(context, plan) {
                Some(filled) => filled,
                None => self.download(context)?,
            };
            server = filled.server;
            packs = filled.packs;
            download = Some((filled.folder, filled.description));
        }
        if let Some(pack) = &plan.pack {
            packs.push(pack.clone());
        }
        server.registry.clone_from(&plan.provenance.registry);

        // The exact versions and the dependencies are known only now, so revocations apply again.
        let provenance = self.provenance_after_download(context.user, &server, &packs)?;
        context.rules.check_addon_not_revoked(&server)?;
        context.rules.check_contents_not_revoked(&provenance)?;
        if provenance.identities(&server.version) != plan.provenance.identities(&server.version) {
            context.rules.check_source(&server.version, &provenance)?;
        }
        if let Some(lock) = &plan.lock {
            let receipt = make_receipt(context.user, plan, &server, &provenance)?;
            lock.check(&LockedCode::of_install(context.user, &server, &receipt)?)?;
        }
        // This comes before the trial start, which may fail for want of what those scripts make.
        let resolution = Lockfile::of(context.user, &server)?.unwrap_or_default().resolution;
        resolution.warn_of_skipped_scripts(context.progress, &server.name);
        context.check_interrupted()?;
        Ok(Staged::new(server, provenance, self.plan, packs, download))
    }

    fn download(&self, context: Context<'_>) -> Result<Filled, Error> {
        let mut server = self.plan.server.clone();
        let folder = StagingFolder::create(&context.user.store, &server.name)?;
        let packs = fill_folder(context, &self.plan, folder.path(), &mut server)?;
        // Unpacking a bundle has made its folder the one to start in.
        start_in_chosen_folder(&mut server, &self.plan.additions);
        let description = kept::describe(context, &self.plan, &server, &folder)?;
        Ok(Filled { server, folder, packs, description })
    }

    fn provenance_after_download(
        &self,
        user: &UserContext,
        server: &ServerEntry,
        packs: &[FetchedPack],
    ) -> Result<Provenance, Error> {
        let mut provenance = self.plan.provenance.clone();
        let lockfile = Lockfile::of(user, server)?.unwrap_or_default();
        if provenance.package.is_some() {
            // A dependency's command could be one that runs any code.
            provenance.package =
                server.package.clone().filter(|_| !lockfile.resolution.borrows_command);
        }
        if provenance.repository.is_some() {
            provenance.commit.clone_from(&lockfile.resolution.commit);
        }
        if let (Some(hash), Some(bundle)) = (&mut provenance.bundle, &self.plan.bundle) {
            // The file may have been written to while the user was asked.
            *hash = bundle.sha256()?;
        }
        if lockfile.resolution.borrows_command {
            provenance.disown_repository_and_bundle();
        }
        let folder = install_folder(user, server).unwrap_or_default().join(PACKAGE_FOLDER);
        for resolved in lockfile.packages {
            let is_pack = packs.iter().any(|fetched| fetched.pack.name == resolved.name);
            let id = if is_pack {
                SourceId::as_recorded(&resolved.name)
            } else {
                SourceId::package(ecosystem_in(&folder), &resolved.name)
            };
            provenance.contains.push((id, resolved.version));
        }
        Ok(provenance)
    }
}
