//! Tries a downloaded addon, and writes its entry.

use stockade_launch::Launch;
use stockade_permissions::Capabilities;
use stockade_policy::offer::Offer;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_store::{Applied, FailedTrial, KeptDownload, Receipt, WriteLock, file};

use super::InstallPlan;
use super::folder::StagingFolder;
use super::receipt::make_receipt;
use crate::cleanup::remove_unused;
use crate::error::ProbeError;
use crate::packs::FetchedPack;
use crate::switch::{Switch, switch_entry};
use crate::{Context, Error, GrantChange};

/// Starts a server that is not installed yet, and asks for its offer.
pub trait Prober {
    fn offer_of(&self, server: &ServerEntry, from: &Provenance) -> Result<Offer, ProbeError>;
}

/// An addon that is downloaded, but that the config does not name yet. Dropping the value deletes
/// the download, unless [`Self::keep_after_failure`] was called.
pub struct Staged {
    pub server: ServerEntry,
    pub provenance: Provenance,
    /// What the addon offered to [`Self::probe`].
    pub offer: Option<Offer>,
    /// Why [`Self::probe`] got no offer from a remote addon, which may want a login first.
    pub probe_error: Option<ProbeError>,
    /// What to record of the team's file that the addon comes from.
    pub applied: Option<Applied>,
    plan: InstallPlan,
    /// Every pack that went into the install.
    packs: Vec<FetchedPack>,
    /// The install's folder, and what a later install would have to know to use it.
    download: Option<(StagingFolder, KeptDownload)>,
}

impl Staged {
    pub(super) fn new(
        server: ServerEntry,
        provenance: Provenance,
        plan: InstallPlan,
        packs: Vec<FetchedPack>,
        download: Option<(StagingFolder, KeptDownload)>,
    ) -> Self {
        Self {
            server,
            provenance,
            offer: None,
            probe_error: None,
            applied: None,
            plan,
            packs,
            download,
        }
    }

    /// Starts the server once, confined as it will be later, and saves its offer.
    pub fn probe(&mut self, context: Context<'_>, prober: &dyn Prober) -> Result<(), Error> {
        // The preview fails with typed errors, which the prober would reduce to text.
        Launch::addon(context.user, context.rules, &self.server).preview()?;
        match self.ask_for_offer(context, prober, &self.server) {
            Ok(offer) => self.offer = Some(offer),
            Err(Error::ProbeFailed { reason, .. }) if self.server.transport.is_remote() => {
                self.probe_error = Some(reason);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Makes a change of grants that the user has approved, and records it as if it had been typed.
    pub fn change_grants(&mut self, change: &GrantChange) {
        self.server.clone_from(&change.next);
        change.record_in(&mut self.plan.additions);
    }

    pub fn has_download(&self) -> bool {
        self.download.is_some()
    }

    /// Saves the record and the log of a failed trial start, and keeps the download with them.
    pub fn keep_after_failure(
        &mut self,
        context: Context<'_>,
        mut trial: FailedTrial,
        log: &str,
    ) -> Result<(), Error> {
        let name = &self.server.name;
        trial.download = self.download.as_ref().map(|(_, description)| description.clone());
        let store = context.user.store.lock()?;
        store.save_failed_trial(name, &trial)?;
        if let Some((folder, _)) = &mut self.download {
            folder.keep();
        }
        file::write(&store.failed_trial_log(name).current, log.as_bytes())?;
        remove_unused(&store);
        Ok(())
    }

    /// Asks for the offer of a server that has no grant at all, which needs no approval.
    ///
    /// `None` if the server does not start that way. `None` for a remote addon too, because calling
    /// an address does need approval.
    pub fn offer_without_grants(
        &self,
        context: Context<'_>,
        prober: &dyn Prober,
    ) -> Result<Option<Offer>, Error> {
        let mut server = self.server.clone();
        server.capabilities = Some(Capabilities::default());
        server.secrets.clear();
        server.env_file = None;
        let Some(command) = server.transport.command_mut() else { return Ok(None) };
        if command.cwd.as_ref().is_some_and(|cwd| cwd.starts_with('{')) {
            command.cwd = None;
        }
        match self.ask_for_offer(context, prober, &server) {
            Ok(offer) => Ok(Some(offer)),
            Err(Error::ProbeFailed { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn ask_for_offer(
        &self,
        context: Context<'_>,
        prober: &dyn Prober,
        server: &ServerEntry,
    ) -> Result<Offer, Error> {
        context.progress.step(&format!("Starting {} to list its tools", server.name));
        let offer = prober.offer_of(server, &self.provenance);
        context.check_interrupted()?;
        offer.map_err(|reason| Error::ProbeFailed { name: server.name.clone(), reason })
    }

    /// Writes the entry and its records, and returns the entry.
    ///
    /// For an update, `previous` is the entry that is replaced. That entry must still be in the
    /// config, and is kept for a rollback.
    pub fn commit(
        mut self,
        context: Context<'_>,
        previous: Option<&ServerEntry>,
    ) -> Result<ServerEntry, Error> {
        context.check_interrupted()?;
        let receipt = make_receipt(context.user, &self.plan, &self.server, &self.provenance)?;
        let store = context.user.store.lock()?;
        let written = self.write(&store, receipt, previous);
        if written.is_ok()
            && let Some((folder, _)) = &mut self.download
        {
            folder.keep();
        }
        if written.is_ok() {
            // A record that cannot be deleted expires by itself.
            let _ = store.forget_failed_trial(&self.server.name);
        }
        remove_unused(&store);
        // The write lock is released first, because dropping a folder that is not kept takes it.
        drop(store);
        written?;
        Ok(self.server)
    }

    fn write(
        &self,
        store: &WriteLock<'_>,
        receipt: Receipt,
        previous: Option<&ServerEntry>,
    ) -> Result<(), Error> {
        if !self.packs.is_empty() {
            let mut trusted_keys = store.trusted_publishers()?;
            for pack in &self.packs {
                pack.trust_on_first_use(&mut trusted_keys)?;
            }
            store.save_trusted_publishers(trusted_keys)?;
        }
        self.record_applied(store, previous)?;
        if let Some(offer) = &self.offer {
            let earlier = previous.and_then(|previous| store.approved_offer(previous).ok()?);
            let offer = offer.after_update_from(&earlier.unwrap_or_default());
            store.save_first_offer(&self.server, &offer)?;
            store.forget_resource_lists(&self.server.name)?;
            for list in offer.resource_lists {
                store.save_resource_list(&self.server.name, list)?;
            }
        }
        switch_entry(store, Switch { server: &self.server, receipt, previous, is_rebuild: false })?;
        if self.offer.is_none() && previous.is_none() {
            // An addon that is added anew, and was not asked, is pinned when it first answers.
            // If this fails, it is held to its earlier approvals instead.
            let _ = store.forget_other_offers(&self.server);
        }
        Ok(())
    }

    /// This comes before the offer is saved, since the record decides what is approved of it.
    fn record_applied(
        &self,
        store: &WriteLock<'_>,
        previous: Option<&ServerEntry>,
    ) -> Result<(), Error> {
        let name = &self.server.name;
        let applied = match previous {
            // An update's definitions have been shown, so the file's no longer count.
            Some(_) => store.applied(name)?.map(|old| Applied { definitions: None, ..old }),
            None => self.applied.clone(),
        };
        store.save_applied(name, applied.as_ref())?;
        if self.offer.is_none()
            && self.applied.is_some()
            && let Some(earlier) = store.approved_offer(&self.server)?
        {
            store.save_first_offer(&self.server, &earlier)?;
        }
        Ok(())
    }
}
