//! What Stockade puts into an addon's HOME before each launch.

mod folder;
mod git_identity;
mod links;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use stockade_sandbox::PathRule;

use self::folder::Folder;
use crate::UserContext;
use crate::guarded::GuardedPaths;

/// Makes the granted parts of the user's home appear in `home`, and tells git there who the user is.
pub(crate) fn furnish(
    user: &UserContext,
    guarded_paths: &GuardedPaths,
    grants: &[PathRule],
    home: &Path,
) -> io::Result<()> {
    let folder = Folder::open(home)?;
    let wanted = links::wanted(user, guarded_paths, grants);
    links::update(&folder, &wanted)?;
    git_identity::update(&folder, user, grants);
    Ok(())
}
