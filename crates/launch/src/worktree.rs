//! Tells whether two folders are checkouts of one git repository.
//!
//! Anyone can write a `.git` file that names another repository. So a folder counts as a worktree
//! only if the repository, in its own `worktrees` folder, names that folder in return.

use std::path::{Path, PathBuf};

use stockade_permissions::protect::GIT;
use stockade_store::file;

use crate::protected::first_line;

/// The main worktree of a repository, or a linked one. Both paths are real.
pub(crate) struct Checkout {
    pub(crate) root: PathBuf,
    /// The git folder that all the worktrees of the repository share.
    pub(crate) repository: PathBuf,
}

impl Checkout {
    /// Lists the checkouts that a real path lies in, innermost first.
    pub(crate) fn around(path: &Path) -> impl Iterator<Item = Self> {
        path.ancestors().filter_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let git = root.join(GIT);
        // A link is not followed, since it could lead to any repository.
        let kind = git.symlink_metadata().ok()?.file_type();
        let repository = if kind.is_dir() {
            git
        } else if kind.is_file() {
            repository_that_lists(root, &git)?
        } else {
            return None;
        };
        Some(Self { root: root.to_owned(), repository })
    }
}

/// Follows a linked worktree's `.git` file to `REPOSITORY/worktrees/NAME`, and checks that the
/// `gitdir` file there leads back.
fn repository_that_lists(root: &Path, git_file: &Path) -> Option<PathBuf> {
    let record = file::resolve(&root.join(first_line(git_file)?.strip_prefix("gitdir: ")?));
    let listed = record.join(first_line(&record.join("gitdir"))?);
    let leads_back = listed.ends_with(GIT) && file::resolve(listed.parent()?) == root;
    let records = record.parent()?;
    if leads_back && records.ends_with("worktrees") {
        records.parent().map(Path::to_owned)
    } else {
        None
    }
}
