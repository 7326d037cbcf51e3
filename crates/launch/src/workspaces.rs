//! Where an entry with `workspaces` is served, and how its grants follow it into a git worktree.

use std::path::{Path, PathBuf};

use stockade_permissions::protect::{self, GIT};
use stockade_permissions::{Isolation, Permissions, append_new};
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::template;

use crate::worktree::Checkout;
use crate::{UserContext, check_workspace};

/// Why an entry is not served in the user's folder. The message continues the addon's name.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NotServedHere {
    #[error(
        "is served only in its own `workspaces` ({workspaces}) and their git worktrees, \
         not in {here}; start the client there, or add this folder to that list in config.toml"
    )]
    Elsewhere { workspaces: String, here: String },
    #[error(
        "is served only in its own `workspaces`: {here} is a git worktree of {workspace}, but \
         the addon's entry names paths in {workspace}, and would work on those files; \
         write {{workspace}} for that folder in config.toml"
    )]
    TiedToCheckout { workspace: String, here: String },
}

/// One of an entry's workspaces, and the same folder in the worktree that the user is in.
struct Followed {
    workspace: PathBuf,
    counterpart: PathBuf,
    repository: PathBuf,
}

/// Checks that the user's folder is in one of the entry's workspaces, or in a worktree of one.
pub fn check_served_here(user: &UserContext, server: &ServerEntry) -> Result<(), NotServedHere> {
    if is_in_own_workspace(user, server) {
        return Ok(());
    }
    let here = user.abbreviate(&user.directory);
    let Some(followed) = Followed::find(user, server) else {
        let workspaces: Vec<_> = folders(user, server).map(|path| user.abbreviate(&path)).collect();
        return Err(NotServedHere::Elsewhere { workspaces: workspaces.join(", "), here });
    };
    let can_follow = server.uses_workspace() || server.starts_in_workspace();
    if !can_follow && followed.is_named_by(user, server) {
        let workspace = user.abbreviate(&followed.workspace);
        return Err(NotServedHere::TiedToCheckout { workspace, here });
    }
    Ok(())
}

/// Returns the user as if they were in one of the entry's workspaces, so that an addon can be tried
/// or checked from anywhere.
pub fn in_own_workspace(user: &UserContext, server: &ServerEntry) -> UserContext {
    let mut moved = user.clone();
    if !is_in_own_workspace(user, server)
        && let Some(folder) = folders(user, server).find(|folder| folder.is_dir())
    {
        moved.directory = folder;
    }
    moved
}

/// The folders that stand for the entry's workspaces in the worktree that the user is in.
pub fn workspaces_in_worktree(user: &UserContext, server: &ServerEntry) -> Vec<PathBuf> {
    let followed = folders(user, server).filter_map(|one| Followed::in_checkout(user, one));
    followed.map(|followed| followed.counterpart).collect()
}

/// In a worktree, makes what is granted in the entry's workspace hold for the worktree's files.
pub(crate) fn follow_into_worktree(
    user: &UserContext,
    server: &ServerEntry,
    mut isolation: Isolation,
) -> Isolation {
    if let Isolation::Confined(permissions) = &mut isolation
        && let Some(followed) = Followed::find(user, server)
    {
        followed.move_grants(user, server, permissions);
    }
    isolation
}

/// How many folders deep the innermost of these workspaces is that the user is in, directly or in a
/// worktree. `None` if the user is in none.
pub(crate) fn depth_here(user: &UserContext, workspaces: &[String]) -> Option<usize> {
    let mut around_user = Vec::new();
    for workspace in workspaces.iter().map(|stored| real_path(user, stored)) {
        if user.directory.starts_with(&workspace) {
            around_user.push(workspace.clone());
        }
        around_user.extend(Followed::of(user, workspace).map(|followed| followed.counterpart));
    }
    around_user.iter().map(|folder| folder.components().count()).max()
}

fn is_in_own_workspace(user: &UserContext, server: &ServerEntry) -> bool {
    server.workspaces.is_none()
        || folders(user, server).any(|folder| user.directory.starts_with(folder))
}

fn folders<'a>(user: &'a UserContext, server: &'a ServerEntry) -> impl Iterator<Item = PathBuf> {
    server.workspaces.iter().flatten().map(|stored| real_path(user, stored))
}

/// `{data}` lies in no workspace, so it is given a folder that does not exist.
pub(crate) fn real_path(user: &UserContext, stored: &str) -> PathBuf {
    file::resolve(&user.expand_path(stored, Path::new("/nowhere")))
}

impl Followed {
    /// `None` unless the user is in another checkout of one of the entry's workspaces.
    fn find(user: &UserContext, server: &ServerEntry) -> Option<Self> {
        folders(user, server).find_map(|workspace| Self::of(user, workspace))
    }

    fn of(user: &UserContext, workspace: PathBuf) -> Option<Self> {
        Self::in_checkout(user, workspace)
            .filter(|one| user.directory.starts_with(&one.counterpart))
    }

    /// The user may be anywhere in the other checkout.
    fn in_checkout(user: &UserContext, workspace: PathBuf) -> Option<Self> {
        let own = Checkout::around(&workspace).next()?;
        let mut around_user = Checkout::around(&user.directory);
        let current = around_user.find(|checkout| checkout.repository == own.repository)?;
        let counterpart = current.root.join(workspace.strip_prefix(&own.root).ok()?);
        if current.root == own.root {
            return None;
        }
        // A worktree in home itself would turn a project's grants into grants of everything.
        let mut there = user.clone();
        there.directory.clone_from(&counterpart);
        check_workspace(&there).ok()?;
        Some(Self { workspace, counterpart, repository: own.repository })
    }

    /// Whether the entry tells the addon of a fixed path in the workspace.
    fn is_named_by(&self, user: &UserContext, server: &ServerEntry) -> bool {
        let Some(command) = server.transport.command() else { return false };
        let spellings = [self.workspace.display().to_string(), user.abbreviate(&self.workspace)];
        let mut texts = command.args.iter().chain(&command.cwd).chain(command.env.values());
        texts.any(|text| spellings.iter().any(|path| template::display(text).contains(path)))
    }

    /// The first checkout stays readable, since the worktree's `.git` leads there. It stays
    /// writable only for an addon that is told to work there.
    fn move_grants(&self, user: &UserContext, server: &ServerEntry, granted: &mut Permissions) {
        let read = self.counterparts(user, &granted.read);
        let mut write = self.counterparts(user, &granted.write);
        let protect = self.counterparts(user, &granted.protect);

        // A commit in a worktree is written to the repository's own folder.
        let writes_repository = granted.write.iter().any(|stored| {
            self.is_inside(user, stored) && self.repository.starts_with(real_path(user, stored))
        });
        if writes_repository && !granted.protect.iter().any(|path| path.contains(GIT)) {
            write.push(template::literal(&self.repository.to_string_lossy()));
        }
        if !self.is_named_by(user, server) {
            let former = granted.write.extract_if(.., |stored| self.is_inside(user, stored));
            append_new(&mut granted.read, &former.collect::<Vec<_>>());
        }
        append_new(&mut granted.read, &read);
        append_new(&mut granted.write, &write);
        append_new(&mut granted.protect, &protect);
    }

    fn is_inside(&self, user: &UserContext, stored: &str) -> bool {
        self.counterpart_of(user, stored).is_some()
    }

    fn counterparts(&self, user: &UserContext, paths: &[String]) -> Vec<String> {
        paths.iter().filter_map(|stored| self.counterpart_of(user, stored)).collect()
    }

    /// `None` for a path outside the workspace, and for one that follows the user by itself.
    fn counterpart_of(&self, user: &UserContext, stored: &str) -> Option<String> {
        if protect::is_relative(stored) || template::uses_workspace(stored) {
            return None;
        }
        let path = user.expand_path(stored, Path::new("/nowhere"));
        let inside = path.strip_prefix(&self.workspace).ok()?;
        let moved: PathBuf = self.counterpart.join(inside).components().collect();
        moved.to_str().map(template::literal)
    }
}
