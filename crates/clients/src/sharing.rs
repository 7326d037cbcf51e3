//! Whether a client's file goes to other people, and so must hold nothing of this machine.

use std::path::PathBuf;

use stockade_install::team::{can_be_project, project_folder};
use stockade_launch::UserContext;
use stockade_store::file;

use crate::{ConfigFile, git};

/// The variables that tell Stockade where its store is. A private entry sets them, because a desktop
/// client does not have the shell's variables.
pub(crate) const STORE_VARIABLES: &[&str] = &["STOCKADE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Private,
    Tracked,
    /// Git would add it. Until then its entries get this machine's paths, which every client finds.
    NotAddedYet,
}

impl Sharing {
    pub fn of(user: &UserContext, file: &ConfigFile) -> Self {
        if git::is_tracked(user, &file.path) {
            return Self::Tracked;
        }
        // A home that is a repository would make every file in it look as if it were to be added.
        let is_in_project =
            git::repository_of(&file.path).is_some_and(|root| can_be_project(user, &root));
        if !is_in_project || file.is_users_own(user) || !git::can_be_added(user, &file.path) {
            return Self::Private;
        }
        Self::NotAddedYet
    }

    pub fn is_shared(self) -> bool {
        self == Self::Tracked
    }
}

impl ConfigFile {
    /// The folder of the lock that goes with this file. `None` for a file that is no project's.
    pub fn lock_folder(&self, user: &UserContext) -> Option<PathBuf> {
        if self.is_users_own(user) {
            return None;
        }
        let folder = file::resolve(self.project.as_deref().or(self.path.parent())?);
        project_folder(&user.in_folder(&folder))
    }
}
