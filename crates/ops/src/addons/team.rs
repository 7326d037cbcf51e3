//! Exports the installed addons to a team's file, and installs from such a file.

use std::path::Path;

use serde::Serialize;
use stockade_install::{TeamAddon, read_team, render_team};
use stockade_store::file;

use super::disclosure::Disclosure;
use super::draft::Draft;
use super::entry::installed_entry;
use super::finish::FinishInstall;
use super::install::{Install, InstallReview, Verify};
use crate::context::Ops;
use crate::error::Error;
use crate::installer::{InstallOptions, Installer};
use crate::plan::{Committing, Consent, Done, Plan};

/// The enabled addons, at exact versions and without secrets.
#[derive(Serialize)]
pub struct Export {
    addons: Vec<TeamAddon>,
}

pub fn export(ops: &Ops) -> Result<Export, Error> {
    let config = ops.config()?;
    let mut addons = Vec::new();
    for entry in &config.gateway.entries {
        let server = installed_entry(ops, &config, &entry.name)?;
        if server.enabled {
            addons.push(TeamAddon::of(ops.user(), &server)?);
        } else {
            ops.warn(&format!("{} is disabled, and is left out", server.name));
        }
    }
    Ok(Export { addons })
}

impl Export {
    pub fn addon_count(&self) -> usize {
        self.addons.len()
    }

    pub fn to_toml(&self) -> String {
        render_team(&self.addons)
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        Ok(file::write_public(path, self.to_toml().as_bytes())?)
    }
}

/// A team's file, compared with what is installed.
pub struct Team {
    installer: Installer,
    is_empty: bool,
    missing: Vec<TeamAddon>,
}

impl Team {
    pub fn read(ops: &Ops, path: &Path, options: InstallOptions) -> Result<Self, Error> {
        let installer = Installer::open(ops, options)?;
        let mut addons = read_team(path)?;
        let is_empty = addons.is_empty();
        addons.retain(|addon| !is_installed(&installer, addon));
        Ok(Self { installer, is_empty, missing: addons })
    }

    /// Whether the file lists no addon at all.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// The addons that are not installed as the file has them.
    pub fn missing(&self) -> &[TeamAddon] {
        &self.missing
    }

    pub fn review(&self, addon: &TeamAddon) -> Result<TeamAddonReview, Error> {
        let installer = self.installer.with_recorded_registry(addon.registry.as_deref());
        let candidate = addon.candidate(installer.context())?;
        let review = InstallReview::of(Draft { installer, candidate })?;
        Ok(TeamAddonReview { addon: addon.clone(), review })
    }
}

fn is_installed(installer: &Installer, addon: &TeamAddon) -> bool {
    let mut servers = installer.rules.config.servers();
    let Some(server) = servers.find(|server| server.enabled && server.name == addon.name) else {
        return false;
    };
    TeamAddon::of(installer.ops.user(), server).is_ok_and(|installed| addon.is_met_by(&installed))
}

pub struct TeamAddonReview {
    addon: TeamAddon,
    review: InstallReview,
}

/// An addon of a team's file that the rules allow.
pub struct VettedTeamAddon {
    addon: TeamAddon,
    install: Install<'static>,
}

impl TeamAddonReview {
    pub fn disclosure(&self) -> &Disclosure {
        self.review.disclosure()
    }

    pub fn vet(self) -> Result<VettedTeamAddon, Error> {
        Ok(VettedTeamAddon { addon: self.addon, install: self.review.plan(Verify::ByStarting)? })
    }
}

/// Downloads and tries several addons after one consent. No entry is written until all of them
/// have worked.
pub struct ApplyTeam(Vec<VettedTeamAddon>);

impl ApplyTeam {
    pub fn plan(addons: Vec<VettedTeamAddon>) -> Self {
        Self(addons)
    }
}

impl Plan for ApplyTeam {
    type Outcome = Vec<FinishInstall>;

    fn consent(&self) -> Consent {
        if self.0.is_empty() {
            return Consent::NotNeeded;
        }
        let names: Vec<_> = self.0.iter().map(|vetted| vetted.addon.name.as_str()).collect();
        Consent::Widening(format!("Install {}?", names.join(", ")))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Vec<FinishInstall>>, Error> {
        let mut ready = Vec::new();
        for VettedTeamAddon { addon, install } in self.0 {
            let steps = steps_to_supply_secrets(ops, &addon)?;
            if steps.is_empty() {
                ready.push(install.stage()?);
            } else {
                ready.push(install.without_verifying().stage()?);
                ops.end_step();
                ops.warn(&format!("{} is not tried: {}", addon.name, steps.join(", ")));
            }
        }
        ops.end_step();
        Ok(Done::unlogged(ready))
    }
}

/// What the user has to do before the addon has its secrets, which a team's file never holds.
fn steps_to_supply_secrets(ops: &Ops, addon: &TeamAddon) -> Result<Vec<String>, Error> {
    let stored = ops.store().secrets()?;
    let mut steps = Vec::new();
    for variable in &addon.secrets {
        if ops.user().variable(variable).is_none() {
            steps.push(format!("set {variable} where the gateway runs"));
        }
    }
    for secret in &addon.stored_secrets {
        if stored.resolve(&addon.name, &secret.name).is_none() {
            steps.push(format!("run `stockade secret set {}`", secret.name));
        }
    }
    Ok(steps)
}
