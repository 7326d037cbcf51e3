//! What a project's lock installs is served in that project alone.

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, check_served_here, workspaces_in_worktree};
use stockade_permissions::append_new;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::template;

use super::TeamAddon;
use super::places::stored_form;
use super::project::belongs_to;
use crate::TeamError;

/// Whether the entry is served in this project, and nowhere else.
pub fn is_projects_own(user: &UserContext, server: &ServerEntry, project: &Path) -> bool {
    let folders = workspaces(user, server.workspaces.as_deref());
    !folders.is_empty() && folders.iter().all(|folder| belongs_to(folder, project))
}

/// Whether the entry is served in any part of this project.
pub fn is_served_in(user: &UserContext, server: &ServerEntry, project: &Path) -> bool {
    folder_served_in(user, server, project).is_some()
}

/// A folder of this project in which the entry is served: the root, or else one part of it.
pub(super) fn folder_served_in(
    user: &UserContext,
    server: &ServerEntry,
    project: &Path,
) -> Option<PathBuf> {
    let mut folders = vec![project.to_owned()];
    folders.extend(workspaces(user, server.workspaces.as_deref()));
    folders.extend(workspaces_in_worktree(&user.in_folder(project), server));
    folders.into_iter().find(|folder| {
        belongs_to(folder, project) && check_served_here(&user.in_folder(folder), server).is_ok()
    })
}

impl TeamAddon {
    /// Leaves only the workspaces that are a part of the project. All of it needs no mention.
    pub fn limit_to_project(&mut self, user: &UserContext) {
        let Some(project) = &self.places.project else { return };
        let folders = workspaces(user, self.settings.workspaces.as_deref());
        let is_whole = self.settings.workspaces.is_none()
            || folders.iter().any(|folder| project.starts_with(folder));
        let mut parts = Vec::new();
        for folder in folders.iter().filter(|folder| folder.starts_with(project)) {
            append_new(&mut parts, &[stored_form(folder)]);
        }
        self.settings.workspaces = if is_whole { None } else { Some(parts) };
    }

    /// Returns the table with the workspaces that its entry gets from a lock.
    pub fn scoped_to_project(&self, user: &UserContext) -> Result<Self, TeamError> {
        let project = self.places.project.as_ref().ok_or(TeamError::NeedsProject)?;
        let mut addon = self.clone();
        for stored in &*addon.settings.workspaces.get_or_insert(vec![stored_form(project)]) {
            let folder = real_path(user, stored);
            // `{workspace}` is wherever a client starts, and so would be everywhere.
            if !folder.starts_with(project) || template::uses_workspace(stored) {
                let shown = user.abbreviate(template::display(stored).as_ref());
                return Err(TeamError::ServedElsewhere(shown));
            }
        }
        Ok(addon)
    }
}

fn workspaces(user: &UserContext, stored: Option<&[String]>) -> Vec<PathBuf> {
    stored.into_iter().flatten().map(|stored| real_path(user, stored)).collect()
}

fn real_path(user: &UserContext, stored: &str) -> PathBuf {
    file::resolve(&user.expand_path(stored, Path::new("/nowhere")))
}
