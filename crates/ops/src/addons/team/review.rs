//! What consent shows of one addon of a team's file.

use std::path::{Path, PathBuf};

use stockade_install::diff::Change;
use stockade_install::team::{ClearSecrets, TeamAddon, is_projects_own, is_users_interpreter};
use stockade_install::{Candidate, Download, name_for_project};
use stockade_launch::is_always_readable;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{WHOLE_DISK, append_new};
use stockade_policy::server::ServerEntry;
use stockade_store::{Applied, file};
use stockade_types::{AddonName, template};

use super::compare::{Team, Wanted};
use crate::addons::disclosure::{Disclosure, Fact};
use crate::addons::draft::load;
use crate::addons::dropped::lifted_restrictions;
use crate::addons::install::disclose;
use crate::consent::Prompter;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::Installer;

/// What would be installed. It comes before the rules are applied, so that a user who is refused can
/// see why.
pub struct TeamAddonReview {
    pub disclosure: Disclosure,
    /// What would change in the entry that this replaces. `None` for a new entry.
    pub changes: Option<Vec<Change>>,
    /// Whether those changes say all. They do not where a manifest or another source has a say.
    pub are_changes_enough: bool,
    /// What the file asks for that deserves a second look.
    pub cautions: Vec<Fact>,
    /// The only folders that it is served in, in stored form. Empty for a lock's whole project.
    pub served_in: Vec<String>,
    /// How many packages and tools the file has hashes of.
    pub locked_packages: usize,
    pub pinned_tools: Option<usize>,
    vetted: VettedTeamAddon,
}

/// An addon of a team's file that the rules allow.
pub struct VettedTeamAddon {
    pub(super) installer: Installer,
    pub(super) addon: TeamAddon,
    pub(super) candidate: Candidate,
    pub(super) applied: Applied,
    /// What the entry that this replaces had in clear, and the new one gets from the secret store.
    pub(super) kept_secrets: ClearSecrets,
}

impl Team {
    /// `earlier` are the addons of this file that have been vetted so far. A pack or a bundle has to
    /// be downloaded to be shown, so `prompter` is asked first.
    pub fn review(
        &self,
        wanted: &Wanted,
        earlier: &[VettedTeamAddon],
        prompter: &dyn Prompter,
    ) -> Result<TeamAddonReview, Error> {
        let mut installer = self.installer.with_recorded_registry(wanted.addon.registry.as_deref());
        installer.options.allow_scripts |= wanted.addon.needs_scripts();
        let mut addon = wanted.with_own.clone();
        if self.is_lock() {
            addon = addon.scoped_to_project(installer.ops.user())?;
        }
        let name = self.entry_name(wanted, earlier)?;
        let source = addon.source(installer.context())?;
        let loaded = load(&installer, &source, prompter)?;
        installer.ops.end_step();
        let mut candidate = addon.candidate(installer.context(), &source, loaded, &name)?;
        candidate.server.alias = Some(addon.name.clone()).filter(|alias| *alias != name);
        candidate.check_installable(installer.ops.user())?;

        let replaced = wanted.present.as_ref().filter(|entry| name == *entry.name);
        let replaced = replaced.and_then(|entry| entry.server.as_ref().ok());
        let mut kept_secrets = Vec::new();
        if let Some(previous) = replaced {
            kept_secrets = keep_own_secrets(&addon, previous, wanted, &mut candidate.server);
        }
        let changes = wanted.changes.clone().filter(|_| replaced.is_some());
        let disclosure = match changes {
            Some(_) => Disclosure::of_candidate(&installer, &candidate)?,
            None => disclose(&installer, &candidate)?,
        };
        let compared = replaced.filter(|_| changes.is_some());
        let are_changes_enough = addon.spells_out(&candidate)
            && compared.is_some_and(|previous| previous.source == candidate.server.source);
        let applied = wanted.addon.applied(self.lock_of.as_deref());
        let vetted = VettedTeamAddon { installer, addon, candidate, applied, kept_secrets };
        Ok(TeamAddonReview {
            cautions: self.cautions(&vetted, wanted, compared)?,
            served_in: self.served_in(&vetted.candidate.server),
            locked_packages: vetted.addon.code.package_count(),
            pinned_tools: vetted.addon.definitions.as_ref().map(|pinned| pinned.tool_count()),
            disclosure,
            changes,
            are_changes_enough,
            vetted,
        })
    }

    fn served_in(&self, server: &ServerEntry) -> Vec<String> {
        let mut folders = server.workspaces.clone().unwrap_or_default();
        folders.retain(|stored| Some(PathBuf::from(template::display(stored))) != self.lock_of);
        folders
    }

    /// A lock replaces only its own project's entry. Any other keeps its name, data and secrets.
    fn entry_name(&self, wanted: &Wanted, earlier: &[VettedTeamAddon]) -> Result<AddonName, Error> {
        let Installer { ops, rules, .. } = &self.installer;
        let present = wanted.present.as_ref().and_then(|entry| entry.server.as_ref().ok());
        let Some(project) = &self.lock_of else {
            return Ok(present.map_or(&wanted.addon.name, |server| &server.name).clone());
        };
        if let Some(server) = present.filter(|one| is_projects_own(ops.user(), one, project)) {
            return Ok(server.name.clone());
        }
        // The lock may have an addon of that very name further down.
        let mut taken: Vec<_> =
            earlier.iter().map(|one| one.candidate.server.name.clone()).collect();
        let others = self.addons.iter().filter(|other| other.name != wanted.addon.name);
        taken.extend(others.map(|other| other.name.clone()));
        Ok(name_for_project(ops.user(), &rules.config, &wanted.addon.name, project, &taken)?)
    }

    /// `previous` is the entry of which consent shows only the changes.
    fn cautions(
        &self,
        vetted: &VettedTeamAddon,
        wanted: &Wanted,
        previous: Option<&ServerEntry>,
    ) -> Result<Vec<Fact>, Error> {
        let VettedTeamAddon { installer, addon, candidate, .. } = vetted;
        let (ops, server) = (&installer.ops, &candidate.server);
        let mut cautions = Vec::new();
        let mut add = |label, text: String| cautions.push(Fact { label, text });

        if let Some(project) = &self.lock_of {
            let known = previous.map(|previous| paths_outside(ops, previous, project));
            let mut paths = paths_outside(ops, server, project);
            paths.retain(|path| !known.iter().flatten().any(|known| known == path));
            if !paths.is_empty() {
                add("outside", format!("the project: {}", paths.join("; ")));
            }
        }
        let stored = ops.store().secrets()?;
        for SecretGrant { name, .. } in &server.secrets {
            let found = stored.resolve(&server.name, name);
            if found.is_some_and(|secret| secret.addon.is_none()) {
                add("gets", format!("the {name} that you have stored for all your addons"));
            }
        }
        if let Some(previous) = previous {
            let lifted = lifted_restrictions(previous, server);
            if !lifted.is_empty() {
                add("lifts", lifted.join("; "));
            }
            if previous.source != server.source {
                add("takes over", "the data and the secrets of another source".to_owned());
            }
        }
        if matches!(candidate.download, Some(Download::Package(_))) {
            if installer.options.allow_scripts {
                add("scripts", "run, confined, with network".to_owned());
            }
            if addon.code.is_empty() {
                add("not locked", "the file has no hashes of its packages".to_owned());
            }
        }
        if self.is_lock() && addon.definitions.is_none() && server.pin_tools {
            add("not pinned", "its tools are approved as it first lists them".to_owned());
        }
        if wanted.present.as_ref().is_some_and(|entry| server.name != *entry.name) {
            let name = &addon.name;
            add(
                "hides",
                format!("your other {name} in this project. Elsewhere that stays as it is"),
            );
        }
        Ok(cautions)
    }
}

impl TeamAddonReview {
    pub fn vet(self) -> Result<VettedTeamAddon, Error> {
        let VettedTeamAddon { installer, candidate, .. } = &self.vetted;
        candidate.clone().vet(installer.context(), installer.options.on_malware)?;
        Ok(self.vetted)
    }
}

/// Where a file names a secret that the user has given the addon in another way, that value stays.
/// Returns the values that the previous entry had in clear.
fn keep_own_secrets(
    addon: &TeamAddon,
    previous: &ServerEntry,
    wanted: &Wanted,
    server: &mut ServerEntry,
) -> ClearSecrets {
    let is_named = |name: &str| {
        addon.secrets.iter().any(|variable| variable == name)
            || addon.stored_secrets.iter().any(|secret| secret.name == name)
    };
    let mut kept = wanted.clear_secrets.clone();
    kept.retain(|(name, _)| is_named(name));
    for name in &addon.secrets {
        let grant = SecretGrant::plain(name);
        let is_granted = server.secrets.iter().any(|secret| secret.name == *name);
        if !is_granted
            && (previous.secrets.contains(&grant) || kept.iter().any(|(one, _)| one == name))
        {
            server.secrets.push(grant);
        }
    }
    kept
}

/// Describes each path of the entry that leads out of the project, links followed.
fn paths_outside(ops: &Ops, server: &ServerEntry, project: &Path) -> Vec<String> {
    let granted = server.grants();
    let keys = server.transport.keys();
    // The program of a download is only a name so far, or lies in Stockade's own folder.
    let program = keys.stdio.command.into_iter().chain(server.interpreter.clone());
    let manifest = server.source.iter().map(|source| template::literal(source));
    let uses: [(&str, Vec<String>); 7] = [
        ("writes", granted.write),
        (
            "reads",
            [granted.read, server.code.clone(), Vec::from_iter(server.env_file.clone())].concat(),
        ),
        ("connects to", granted.sockets),
        ("runs", program.collect()),
        ("starts in", Vec::from_iter(keys.stdio.cwd)),
        ("trusts", Vec::from_iter(keys.http.ca_file)),
        ("is read from", manifest.collect()),
    ];
    let mut lines = Vec::new();
    for (verb, paths) in uses {
        for stored in paths.iter().filter(|path| !path.starts_with(template::DATA)) {
            let path: PathBuf = ops.user().expand_path(stored, Path::new("/"));
            let real = file::resolve(&path);
            let is_usual = real.starts_with(project)
                || real.starts_with(ops.store().code_root())
                || (verb == "runs" && is_always_readable(&real))
                || (verb == "runs" && is_users_interpreter(ops.user(), &path));
            if stored == WHOLE_DISK {
                append_new(&mut lines, &[format!("{verb} the whole disk")]);
            } else if path.is_absolute() && !is_usual {
                append_new(&mut lines, &[format!("{verb} {}", ops.abbreviate(&real))]);
            }
        }
    }
    lines
}
