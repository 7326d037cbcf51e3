//! Finds the project that the user is in, and its lock.

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, check_workspace};
use stockade_permissions::protect::GIT;

pub const LOCK_FILE: &str = "stockade.lock";

/// The lock that holds in the user's folder: the nearest one, up to the repository's root.
pub fn lock_path(user: &UserContext) -> Option<PathBuf> {
    for folder in user.directory.ancestors() {
        let path = folder.join(LOCK_FILE);
        if path.symlink_metadata().is_ok() {
            return can_be_project(user, folder).then_some(path);
        }
        if is_repository(folder) {
            break;
        }
    }
    None
}

/// The folder of the lock that holds here, or else the repository's root, or else the user's folder.
/// `None` in a folder such as home, which is no project.
pub fn project_folder(user: &UserContext) -> Option<PathBuf> {
    if let Some(lock) = lock_path(user) {
        return lock.parent().map(Path::to_owned);
    }
    let repository = user.directory.ancestors().find(|folder| is_repository(folder));
    let mut folders = repository.into_iter().chain([user.directory.as_path()]);
    folders.find(|folder| can_be_project(user, folder)).map(Path::to_owned)
}

/// Like [`project_folder`], but `None` for a folder that has neither a repository nor a lock.
pub fn shared_project_folder(user: &UserContext) -> Option<PathBuf> {
    project_folder(user).filter(|folder| is_repository(folder) || folder.join(LOCK_FILE).exists())
}

fn is_repository(folder: &Path) -> bool {
    folder.join(GIT).exists()
}

/// Whether a grant of this folder would be a grant of one project, and not of all the user's files.
pub fn can_be_project(user: &UserContext, folder: &Path) -> bool {
    check_workspace(&user.in_folder(folder)).is_ok()
}

/// Whether a folder is in the project, and not in another one that lies inside it.
pub(super) fn belongs_to(folder: &Path, project: &Path) -> bool {
    let mut between = folder.ancestors().take_while(|folder| *folder != project);
    folder.starts_with(project)
        && !between.any(|folder| is_repository(folder) || folder.join(LOCK_FILE).exists())
}
