//! The paths that addons can write, and whose content therefore cannot be trusted.

use std::path::Path;

use stockade_permissions::append_new;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_sandbox::{Access, PathRule};
use stockade_store::file;
use stockade_types::template;

use crate::UserContext;
use crate::guarded::GuardedPaths;
use crate::workspaces::follow_into_worktree;

pub(crate) struct WritablePaths(Vec<PathRule>);

impl WritablePaths {
    /// Collects what the addons in the config can write, whether or not they are enabled.
    pub(crate) fn of_addons(
        user: &UserContext,
        rules: &Rules,
        guarded_paths: &GuardedPaths,
    ) -> Self {
        let mut writable = Vec::new();
        for server in rules.config.servers() {
            let data = user.store.addon_home(&server.name);
            for stored in stored_write_paths(server, user, rules, guarded_paths) {
                let real = file::resolve(&user.expand_path(&stored, &data));
                writable.push(guarded_paths.rule_for(&real, Access::Write));
            }
            writable.push(PathRule::new(data, Access::Write));
        }
        Self(writable)
    }

    /// Adds those of the rules that allow writing.
    pub(crate) fn add(&mut self, rules: &[PathRule]) {
        self.0.extend(rules.iter().filter(|rule| rule.access == Access::Write).cloned());
    }

    pub(crate) fn covers(&self, real: &Path) -> bool {
        self.0.iter().any(|rule| rule.covers(real))
    }

    /// Whether a file or a link could be made at this path, or put in place of the one there.
    pub(crate) fn can_replace(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        // A rule that is split at a folder covers the folder's entries, but not the folder itself.
        self.0.iter().any(|rule| rule.covers(folder) && !rule.splits(folder))
    }
}

/// The paths that one addon may write, here and in the workspaces that it is limited to.
fn stored_write_paths(
    server: &ServerEntry,
    user: &UserContext,
    rules: &Rules,
    guarded_paths: &GuardedPaths,
) -> Vec<String> {
    let declared = rules.addon_isolation(server);
    let mut paths = Vec::new();
    for isolation in [declared.clone(), follow_into_worktree(user, server, declared)] {
        if let Some(permissions) = isolation.permissions() {
            append_new(&mut paths, &permissions.write);
        }
    }
    let writes_workspace = paths.iter().any(|stored| template::uses_workspace(stored));
    // `{workspace}` is never granted for a folder that cannot be a workspace.
    let is_in_workspace = || guarded_paths.check_workspace(&user.directory).is_ok();
    paths.retain(|stored| !template::uses_workspace(stored) || is_in_workspace());
    if let Some(workspaces) = &server.workspaces
        && writes_workspace
    {
        paths.extend_from_slice(workspaces);
    }
    paths
}
