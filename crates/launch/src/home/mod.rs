//! What Stockade puts into an addon's HOME before each launch.

mod dotfiles;
mod folder;
mod git_identity;
mod links;
mod replace;
mod saved_files;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use stockade_sandbox::{Confinement, PathRule};

use self::folder::Folder;
pub use self::replace::replace_through_no_link;
pub(crate) use self::saved_files::SavedFiles;
use crate::UserContext;
use crate::guarded::GuardedPaths;

/// Makes the granted parts of the user's home appear in `home`, and tells git there who the user is.
/// Stockade reads and writes for the addon only what `confinement` lets it read and write itself.
pub(crate) fn prepare(
    user: &UserContext,
    guarded_paths: &GuardedPaths,
    grants: &[PathRule],
    confinement: &Confinement,
    home: &Path,
) -> io::Result<SavedFiles> {
    let folder = Folder::open(home)?;
    let mut granted: Vec<&Path> = grants.iter().map(|rule| rule.path.as_path()).collect();
    granted.extend(confinement.sockets.iter().map(Path::new));
    let wanted = links::wanted(user, guarded_paths, &granted);
    // Stockade's own file must not be taken for the addon's, and moved to the user's folder.
    if wanted.keys().any(|place| Path::new(git_identity::FOLDER).starts_with(place)) {
        git_identity::remove_if_unedited(&folder);
    }
    let links = links::update(&folder, &wanted, confinement)?;
    git_identity::update(&folder, user, grants);
    Ok(SavedFiles { home: home.to_owned(), links })
}
