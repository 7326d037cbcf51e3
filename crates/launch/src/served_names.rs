//! Which entry a name means in the user's folder, where projects use one name for different addons.

use std::path::{Path, PathBuf};

use stockade_policy::config::{Config, Entry};
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use crate::UserContext;
use crate::workspaces::{depth_here, real_path};

impl UserContext {
    /// The entry that is served under a name in the current folder, enabled or not.
    ///
    /// The deepest workspace wins. At equal depth an alias does, and then the earlier entry.
    pub fn entry_served_as<'c>(&self, config: &'c Config, name: &str) -> Option<&'c Entry> {
        let mut best = None;
        for entry in config.gateway.entries.iter().filter(|entry| entry.served_name() == name) {
            let Some(depth) = self.depth_of(entry) else { continue };
            let rank = (depth, entry.alias.is_some());
            if best.is_none_or(|(best_rank, _)| rank > best_rank) {
                best = Some((rank, entry));
            }
        }
        best.map(|(_, entry)| entry)
    }

    /// Like [`Self::entry_served_as`], but `None` for an entry with a mistake.
    pub fn addon_here<'c>(&self, config: &'c Config, name: &str) -> Option<&'c ServerEntry> {
        self.entry_served_as(config, name)?.server.as_ref().ok()
    }

    /// The entry that a typed name means: the one that is served under it here, or else the one
    /// whose own name it is.
    pub fn entry_meant_by<'c>(&self, config: &'c Config, name: &str) -> Option<&'c Entry> {
        let is_an_alias = |entry: &Entry| entry.alias.as_deref() == Some(name);
        if config.gateway.entries.iter().any(is_an_alias)
            && let Some(entry) = self.entry_served_as(config, name)
        {
            return Some(entry);
        }
        config.entry(name)
    }

    /// Whether another entry is served under this entry's name in the current folder.
    pub fn is_hidden_here(&self, config: &Config, entry: &Entry) -> bool {
        let name = entry.served_name();
        let is_other = |other: &Entry| other.name != entry.name;
        config.gateway.entries.iter().any(|other| other.served_name() == name && is_other(other))
            && self.entry_served_as(config, name).is_some_and(is_other)
    }

    /// The entry that belongs to a project and is served there under a name. An entry for every
    /// folder, or for a folder around the project, is not the project's.
    pub fn entry_of_project<'c>(
        &self,
        config: &'c Config,
        project: &Path,
        name: &str,
    ) -> Option<&'c Entry> {
        let there = self.in_folder(project);
        let entry = there.entry_served_as(config, name)?;
        there.is_workspace_among(entry.workspaces.as_deref()?).then_some(entry)
    }

    /// Whether the current folder itself is one of these workspaces, or the same folder in a worktree.
    pub fn is_workspace_among(&self, workspaces: &[String]) -> bool {
        depth_here(self, workspaces) == Some(self.directory.components().count())
    }

    /// Whether the current folder is this one, or the same folder in a worktree.
    pub fn is_checkout_of(&self, folder: &Path) -> bool {
        self.is_workspace_among(&[template::literal(&folder.to_string_lossy())])
    }

    /// The real path of an item of `workspaces`.
    pub fn workspace_folder(&self, stored: &str) -> PathBuf {
        real_path(self, stored)
    }

    /// Returns the same user in another folder, which must be a real path.
    pub fn in_folder(&self, folder: &Path) -> Self {
        let mut user = self.clone();
        folder.clone_into(&mut user.directory);
        user
    }

    fn depth_of(&self, entry: &Entry) -> Option<usize> {
        match &entry.workspaces {
            Some(workspaces) => depth_here(self, workspaces),
            None => Some(0),
        }
    }
}
