//! What a name that the user types means, where projects use one name for different addons.

use std::path::PathBuf;

use stockade_install::locking_project;
use stockade_policy::config::{Config, Entry};

use crate::context::Ops;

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
