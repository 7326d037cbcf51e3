//! Compares a team's file with what is installed. Nothing is downloaded, started or written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stockade_install::diff::{Change, part};
use stockade_install::team::{
    ClearSecrets, Described, LOCK_FILE, Places, TeamAddon, TeamFile, can_be_project,
    is_projects_own, is_served_in, lock_path, project_folder,
};
use stockade_install::{TeamError, verify};
use stockade_launch::UserContext;
use stockade_policy::config::Entry;
use stockade_policy::offer::OfferHashes;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::AddonName;

use super::lock::check_no_link;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::{InstallOptions, Installer};

pub struct Team {
    pub(super) installer: Installer,
    pub path: PathBuf,
    /// The project, if the file is its lock.
    pub(super) lock_of: Option<PathBuf>,
    pub addons: Vec<ComparedAddon>,
    /// The addons that the exporter had and could not export, each with the reason.
    pub left_out: BTreeMap<String, String>,
}

pub struct ComparedAddon {
    /// The name in the file.
    pub name: AddonName,
    pub state: AddonState,
}

pub enum AddonState {
    /// Installed as the file has it. What differs all the same is the user's own restrictions, or a
    /// definition that the server has changed, and applying the file would leave those as they are.
    Installed {
        differences: Vec<Change>,
    },
    Wanted(Box<Wanted>),
    /// The lock no longer lists this entry, which was installed from it.
    Dropped {
        entry: AddonName,
    },
    /// Its table cannot be used.
    Unusable(Error),
}

/// An addon that is missing, or that is installed in another way.
pub struct Wanted {
    /// The file's table.
    pub(super) addon: TeamAddon,
    /// The same, with what the user has added to the addon that is served under its name now.
    pub(super) with_own: TeamAddon,
    /// The entry that is served under its name now.
    pub(super) present: Option<Entry>,
    /// What that entry has in clear.
    pub(super) clear_secrets: ClearSecrets,
    /// What would change in that entry. `None` if there is none, or it cannot be described.
    pub changes: Option<Vec<Change>>,
}

impl Wanted {
    pub fn is_missing(&self) -> bool {
        self.present.is_none()
    }
}

impl ComparedAddon {
    /// How the file differs from the entry, if there is one to compare it with.
    pub fn changes(&self) -> &[Change] {
        match &self.state {
            AddonState::Installed { differences } => differences,
            AddonState::Wanted(wanted) => wanted.changes.as_deref().unwrap_or_default(),
            AddonState::Dropped { .. } | AddonState::Unusable(_) => &[],
        }
    }

    pub fn differs(&self) -> bool {
        !matches!(&self.state, AddonState::Installed { differences } if differences.is_empty())
    }
}

impl Team {
    /// Reads the lock of the user's project. `None` if there is none.
    pub fn of_project(ops: &Ops) -> Result<Option<Self>, Error> {
        let Some(path) = lock_path(ops.user()) else { return Ok(None) };
        Self::read(ops, Some(&path), InstallOptions::default()).map(Some)
    }

    /// Reads a team's file, or else the lock of the user's project.
    pub fn read(ops: &Ops, typed: Option<&Path>, options: InstallOptions) -> Result<Self, Error> {
        let (path, lock_of) = locate(ops, typed)?;
        let ops = &match &lock_of {
            Some(project) => ops.with_user(ops.user().in_folder(project)),
            None => ops.clone(),
        };
        let user = ops.user();
        let project = lock_of.clone().or_else(|| project_folder(user)).or_else(|| {
            let around_file = file::resolve(&path).parent()?.to_owned();
            project_folder(&user.in_folder(&around_file))
        });
        let TeamFile { tables, left_out, is_blank } =
            TeamFile::read(&path, &Places::new(user, project))?;
        // A failed command leaves such a file. It would pass any check, and remove every addon.
        if is_blank && lock_of.is_some() {
            return Err(TeamError::EmptyLock(path).into());
        }

        let installer = Installer::open(ops, options)?;
        let mut team = Self { installer, path, lock_of, addons: Vec::new(), left_out };
        for table in tables {
            let state = table.addon.map_err(Error::from).and_then(|addon| team.state_of(addon));
            let state = state.unwrap_or_else(AddonState::Unusable);
            team.addons.push(ComparedAddon { name: table.name, state });
        }
        team.add_dropped();
        Ok(team)
    }

    pub fn is_lock(&self) -> bool {
        self.lock_of.is_some()
    }

    /// Whether anything differs from the file.
    pub fn differs(&self) -> bool {
        self.addons.iter().any(ComparedAddon::differs)
    }

    fn state_of(&self, mut addon: TeamAddon) -> Result<AddonState, Error> {
        let Installer { ops, rules, .. } = &self.installer;
        if self.is_lock() {
            // This refuses a table whose `workspaces` lie outside the project.
            addon.scoped_to_project(ops.user())?;
            addon.limit_to_project(ops.user());
        }
        let present = self.entry_for(&addon.name).cloned();
        let server = present.as_ref().and_then(|entry| entry.server.as_ref().ok());
        let described = server.and_then(|server| {
            Some((server, Described::like(&addon, ops.user(), rules, server).ok()?))
        });
        let Some((server, Described { addon: mut installed, clear_secrets })) = described else {
            let with_own = addon.clone();
            let wanted = Wanted { addon, with_own, present, clear_secrets: vec![], changes: None };
            return Ok(AddonState::Wanted(wanted.into()));
        };
        if self.is_lock() {
            installed.limit_to_project(ops.user());
        }

        let earlier = ops.store().applied(&server.name)?.unwrap_or_default();
        let with_own = addon.with_own_settings_of(&installed, &earlier);
        let mut changes = with_own.changes_from(&installed);
        changes.extend(self.why_not_served(server));
        if changes.is_empty() {
            let mut differences = addon.changes_from(&installed);
            differences.extend(reworded_by_server(ops, server, &addon));
            return Ok(AddonState::Installed { differences });
        }
        let wanted = Wanted { addon, with_own, present, clear_secrets, changes: Some(changes) };
        Ok(AddonState::Wanted(wanted.into()))
    }

    /// The entry that the file's name stands for here.
    fn entry_for(&self, name: &str) -> Option<&Entry> {
        let (user, config) = (self.installer.ops.user(), &self.installer.rules.config);
        let Some(project) = &self.lock_of else { return user.entry_meant_by(config, name) };
        // An entry for one part of the project is not served at its root, so a name is not enough.
        let find = |fits: fn(&UserContext, &ServerEntry, &Path) -> bool| {
            let mut named = config.gateway.entries.iter().filter(|one| one.served_name() == name);
            named.find(|entry| entry.server.as_ref().is_ok_and(|one| fits(user, one, project)))
        };
        find(is_projects_own)
            .or_else(|| user.entry_served_as(config, name))
            .or_else(|| find(is_served_in))
    }

    /// What keeps an entry that reads like its table from being the same addon.
    fn why_not_served(&self, server: &ServerEntry) -> Vec<Change> {
        let mut changes = Vec::new();
        if !server.enabled {
            changes.push(Change::new(part::WIRING, "enabled", "false", "true"));
        }
        let verified = verify(self.installer.ops.user(), Some(&server.name)).unwrap_or_default();
        let mut drift = verified.iter().flat_map(|one| &one.changes);
        if let Some(first) = drift.find(|change| change.part == part::CODE) {
            changes.push(Change::new(part::CODE, &first.what, "altered here", "as locked"));
        }
        changes
    }

    fn add_dropped(&mut self) {
        let Some(project) = &self.lock_of else { return };
        let Installer { ops, rules, .. } = &self.installer;
        for server in rules.config.servers() {
            let name = server.served_name();
            let applied = ops.store().applied(&server.name).ok().flatten().unwrap_or_default();
            if applied.project.as_ref() == Some(project)
                && is_projects_own(ops.user(), server, project)
                && self.addons.iter().all(|listed| listed.name != *name)
            {
                let state = AddonState::Dropped { entry: server.name.clone() };
                self.addons.push(ComparedAddon { name: name.clone(), state });
            }
        }
    }
}

/// Returns the file's path and, if it is a project's lock, that project.
fn locate(ops: &Ops, typed: Option<&Path>) -> Result<(PathBuf, Option<PathBuf>), Error> {
    let user = ops.user();
    let path = match typed {
        Some(typed) if typed.is_dir() => typed.join(LOCK_FILE),
        Some(typed) => typed.to_owned(),
        None => lock_path(user).ok_or(TeamError::NoLock)?,
    };
    if !path.ends_with(LOCK_FILE) {
        return Ok((path, None));
    }
    check_no_link(&path)?;
    let path = file::resolve(&user.directory.join(path));
    let project = path.parent().filter(|folder| can_be_project(user, folder));
    let project = project.map(Path::to_owned).or_else(|| project_folder(user));
    Ok((path, Some(project.ok_or(TeamError::NoProject)?)))
}

/// The definitions that the file pins, and that the server last offered in another wording.
fn reworded_by_server(ops: &Ops, server: &ServerEntry, addon: &TeamAddon) -> Vec<Change> {
    let (Some(pinned), Ok(Some(seen))) = (&addon.definitions, ops.store().seen_offer(server))
    else {
        return Vec::new();
    };
    let reworded = pinned.changed_in(&OfferHashes::of(&seen, &addon.places.folders()));
    let change = |title: &String| Change::new(part::DEFINITIONS, title, "as offered", "as pinned");
    reworded.iter().map(change).collect()
}
