//! Installs an addon: an [`InstallReview`] is shown, an [`Install`] downloads and tries it, and a
//! [`FinishInstall`] writes its entry.

use stockade_install::diff::Change;
use stockade_install::{Candidate, Download, ProbeError, Staged, Vetted};
use stockade_permissions::limits::DEFAULT_PROCESSES;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::{ChangeEvent, EntryVersion};
use stockade_types::package::Package;
use stockade_types::{AddonName, template};

use super::definitions::DefinitionWarnings;
use super::disclosure::Disclosure;
use super::draft::Draft;
use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::Installer;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::secrets::SecretId;

/// What would be installed. It comes before the rules are applied, so that a user who is refused
/// can see why.
pub struct InstallReview {
    installer: Installer,
    candidate: Candidate,
    disclosure: Disclosure,
    missing_secrets: Vec<SecretId>,
}

/// Whether an addon is started once, to list its tools, before its entry is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verify {
    ByStarting,
    Skip,
}

impl InstallReview {
    pub fn of(draft: Draft) -> Result<Self, Error> {
        let Draft { installer, mut candidate } = draft;
        let missing_secrets = missing_own_secrets(&installer.ops, &candidate)?;
        candidate.check_installable(installer.ops.user())?;
        // A record that cannot be saved should be found out now, and not after a download.
        installer.ops.store().installed()?;
        if let Some(entry) = installer.rules.config.entry(&candidate.server.name)
            && let Ok(previous) = &entry.server
        {
            keep_settings(&mut candidate.server, previous);
        }
        let disclosure = disclose(&installer, &candidate)?;
        installer.ops.end_step();
        Ok(Self { installer, candidate, disclosure, missing_secrets })
    }

    pub fn disclosure(&self) -> &Disclosure {
        &self.disclosure
    }

    pub fn plan(self, verify: Verify) -> Result<Install, Error> {
        let Self { installer, candidate, disclosure, missing_secrets } = self;
        let vetted = candidate.vet(installer.context(), installer.options.on_malware)?;
        Ok(Install { installer, vetted, disclosure, missing_secrets, verify })
    }
}

/// The secrets that a source asks for, and that are not stored as the addon's own.
pub(super) fn missing_own_secrets(
    ops: &Ops,
    candidate: &Candidate,
) -> Result<Vec<SecretId>, Error> {
    let names = candidate.unstored_own_secrets(ops.user())?;
    Ok(names.iter().map(|name| SecretId::own(&candidate.server.name, name)).collect())
}

/// A reinstall keeps the user's limits. An exemption was given to the previous source, so another
/// source does not inherit it.
fn keep_settings(server: &mut ServerEntry, previous: &ServerEntry) {
    server.keep_settings_of(previous);
    server.enabled = true;
    if server.source != previous.source {
        server.redact = true;
        server.pin_tools = true;
    }
}

fn disclose(installer: &Installer, candidate: &Candidate) -> Result<Disclosure, Error> {
    let mut disclosure = Disclosure::of_candidate(installer, candidate)?;
    let config = &installer.rules.config;
    let name = &candidate.server.name;
    if let Some(Download::Package { .. }) = candidate.download {
        let allowed = installer.options.allow_scripts;
        let scripts = if allowed { "run, confined, with network" } else { "do not run" };
        disclosure.add_fact("scripts", scripts);
    }
    if let Some(entry) = config.entry(name) {
        disclosure.add_fact("replaces", format!("the installed {name}, and takes over its data"));
        if let Ok(previous) = &entry.server {
            let lifted = lifted_restrictions(previous, &candidate.server);
            if !lifted.is_empty() {
                disclosure.add_fact("lifts", lifted.join("; "));
            }
        }
    } else if installer.ops.store().addon_home(name).exists() {
        disclosure.add_fact("data", format!("takes over what an earlier {name} left"));
    }
    let others = config.servers().filter(|other| other.enabled && other.name != *name);
    let others: Vec<_> = others.map(|other| other.name.as_str()).collect();
    if !config.gateway.enabled && !others.is_empty() {
        let others = others.join(", ");
        disclosure.add_fact("gateway", format!("is turned on, which also serves {others}"));
    }
    Ok(disclosure)
}

/// What the new entry no longer holds the addon to. A screen of grants cannot show what is missing.
fn lifted_restrictions(previous: &ServerEntry, next: &ServerEntry) -> Vec<String> {
    let mut old = previous.declared_permissions().unwrap_or_default();
    let new = next.declared_permissions().unwrap_or_default();
    let mut lifted = Vec::new();
    old.protect.retain(|path| !new.protect.contains(path));
    if !old.protect.is_empty() {
        let paths: Vec<_> = old.protect.iter().map(|path| template::display(path)).collect();
        lifted.push(format!("the protection of {}", paths.join(", ")));
    }
    if let Some(size) = old.total_memory
        && new.total_memory.is_none_or(|new_size| new_size > size)
    {
        lifted.push(format!("the limit of {size} of memory"));
    }
    if let Some(count) = old.processes
        && new.processes.unwrap_or(DEFAULT_PROCESSES) > count
    {
        lifted.push(format!("the limit of {count} processes"));
    }
    lifted
}

pub struct Install {
    installer: Installer,
    vetted: Vetted,
    disclosure: Disclosure,
    missing_secrets: Vec<SecretId>,
    verify: Verify,
}

impl Install {
    pub fn disclosure(&self) -> &Disclosure {
        &self.disclosure
    }

    /// The addon's own secrets, which have to be stored between approval and commit.
    pub fn missing_secrets(&self) -> &[SecretId] {
        &self.missing_secrets
    }

    /// Downloads the addon. The caller must have the user's consent.
    pub(super) fn stage(self) -> Result<FinishInstall, Error> {
        let Self { installer, vetted, verify, .. } = self;
        let mut staged = vetted.stage(installer.context())?;
        if verify == Verify::ByStarting {
            staged.probe(installer.context(), &installer)?;
        }
        Ok(FinishInstall::new(installer, staged))
    }

    pub(super) fn without_verifying(self) -> Self {
        Self { verify: Verify::Skip, ..self }
    }
}

impl Plan for Install {
    type Outcome = Installed;

    fn consent(&self) -> Consent {
        Consent::Widening(format!("Install {}?", self.disclosure.server.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Installed>, Error> {
        // `FinishInstall` has the events.
        Ok(Done::unlogged(commit_unasked(ops, self.stage()?)?))
    }
}

/// Writes the entry of an addon that has been downloaded. Only the commit of an approved install,
/// update or import makes this plan. Dropping it undoes the download.
pub struct FinishInstall {
    installer: Installer,
    staged: Staged,
    /// The entry that an update replaces.
    previous: Option<ServerEntry>,
    unseen_changes: Vec<Change>,
}

pub struct Installed {
    pub name: AddonName,
    pub version: String,
    pub package: Option<Package>,
    /// The number of tools, if the addon was started and listed them.
    pub tools: Option<usize>,
    /// Why a remote addon could not be asked for its tools.
    pub probe_error: Option<ProbeError>,
    pub warnings: DefinitionWarnings,
}

impl FinishInstall {
    pub(crate) fn new(installer: Installer, staged: Staged) -> Self {
        Self { installer, staged, previous: None, unseen_changes: Vec::new() }
    }

    pub(super) fn replacing(self, previous: ServerEntry, unseen_changes: Vec<Change>) -> Self {
        Self { previous: Some(previous), unseen_changes, ..self }
    }

    /// How the tools differ, now that the addon has its grants, from those that the user was shown.
    pub fn unseen_changes(&self) -> &[Change] {
        &self.unseen_changes
    }
}

impl Plan for FinishInstall {
    type Outcome = Installed;

    fn consent(&self) -> Consent {
        if self.unseen_changes.is_empty() {
            Consent::NotNeeded
        } else {
            Consent::Widening("Update all the same?".to_owned())
        }
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Installed>, Error> {
        let Self { installer, mut staged, previous, .. } = self;
        let offer = staged.offer.clone();
        let probe_error = staged.probe_error.take();
        let server = staged.commit(installer.context(), previous.as_ref())?;
        ops.end_step();

        let written = match previous {
            Some(_) => ChangeEvent::AddonUpdated(EntryVersion::of(&server)),
            None => ChangeEvent::AddonInstalled(EntryVersion::of(&server)),
        };
        let events = [written, ChangeEvent::grants_of(&server)];
        let warnings = match &offer {
            Some(offer) => DefinitionWarnings::of(ops, &installer.rules.config, &server, offer),
            None => DefinitionWarnings::default(),
        };
        let ServerEntry { name, version, package, .. } = server;
        let tools = offer.map(|offer| offer.tools.len());
        Ok(Done::logged(Installed { name, version, package, tools, probe_error, warnings }, events))
    }
}
