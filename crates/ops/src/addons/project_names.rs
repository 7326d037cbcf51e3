//! What a name that the user types means, where projects use one name for different addons.

use std::path::PathBuf;

use stockade_install::{MissingAddons, locking_project, name_for_project};
use stockade_policy::config::{Config, Entry};
use stockade_types::{AddonName, template};

use crate::context::Ops;
use crate::error::Error;

/// An entry that the user may not expect a name to mean.
pub enum Meant {
    /// The name is the alias of this entry, in the current folder.
    Alias { entry: String },
    /// The entry of that name belongs to the project in this folder, and is not served here.
    OfOtherProject(PathBuf),
}

impl Meant {
    /// A config that cannot be read is for the command itself to report.
    pub fn by(ops: &Ops, name: &str) -> Option<Self> {
        Self::in_config(ops, &ops.config().ok()?, name)
    }

    pub(super) fn in_config(ops: &Ops, config: &Config, name: &str) -> Option<Self> {
        let user = ops.user();
        let entry = user.entry_meant_by(config, name)?;
        if entry.name != name {
            return Some(Self::Alias { entry: entry.name.clone() });
        }
        if entry.alias.is_some() || user.entry_served_as(config, name).is_some() {
            return None;
        }
        let project = locking_project(user, entry)?;
        (!user.directory.starts_with(&project)).then_some(Self::OfOtherProject(project))
    }
}

/// An addon in the lock of the user's project, which is not installed for that project yet.
pub struct NotApplied {
    pub project: PathBuf,
    name: AddonName,
    /// The name that its entry will get.
    pub entry: AddonName,
}

impl NotApplied {
    pub fn named(ops: &Ops, name: &str) -> Option<Self> {
        Self::all(ops).into_iter().find(|addon| addon.name == name)
    }

    /// Call this before a secret is stored for an entry that may not exist yet. The secret would
    /// otherwise pass for another addon's, and `addon apply` would choose another name.
    pub(crate) fn reserve(ops: &Ops, entry: &str) -> Result<(), Error> {
        if let Some(addon) = Self::all(ops).iter().find(|addon| addon.entry == entry) {
            let workspaces = [template::literal(&addon.project.to_string_lossy())];
            ops.store().lock()?.note_former_workspaces(&addon.entry, Some(&workspaces))?;
        }
        Ok(())
    }

    /// What cannot be read is for `addon apply` to report.
    fn all(ops: &Ops) -> Vec<Self> {
        let Ok(config) = ops.config() else { return Vec::new() };
        let Some(MissingAddons { project, names }) = MissingAddons::here(ops.user(), &config)
        else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for name in names {
            if let Ok(entry) = name_for_project(ops.user(), &config, &name, &project, &[]) {
                all.push(Self { project: project.clone(), name, entry });
            }
        }
        all
    }
}

/// An entry's workspaces, as a user would write them.
pub(crate) fn workspaces_of(ops: &Ops, entry: &Entry) -> Vec<String> {
    let stored = entry.workspaces.iter().flatten();
    stored.map(|stored| ops.abbreviate(&ops.user().workspace_folder(stored))).collect()
}

/// Says where an entry is served, and under which name. `None` if it is served everywhere.
pub(super) fn where_served(ops: &Ops, entry: &Entry) -> Option<String> {
    entry.workspaces.as_ref()?;
    let folders = workspaces_of(ops, entry).join(", ");
    Some(match &entry.alias {
        Some(alias) => format!("as {alias}, only in {folders}"),
        None => format!("only in {folders}"),
    })
}
