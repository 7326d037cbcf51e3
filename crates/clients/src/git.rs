//! Asks git whether a client's file is shared with other people.

use std::path::Path;
use std::process::{Command, Stdio};

use stockade_launch::UserContext;
use stockade_store::file;

/// The exit status of `git ls-files --error-unmatch` for a file that git does not track.
const NOT_TRACKED: i32 = 1;

/// Whether git tracks a file. If git cannot be asked, any file in a repository counts as tracked.
pub(crate) fn is_tracked(user: &UserContext, path: &Path) -> bool {
    let path = file::resolve(path);
    let Some(parent) = path.parent() else { return false };
    if !parent.ancestors().any(|folder| folder.join(".git").exists()) {
        return false;
    }
    // The file's own folder may not exist yet.
    let existing_folder = parent.ancestors().find(|folder| folder.is_dir()).unwrap_or(parent);

    let mut git = Command::new("git");
    // A repository's own config could name a program for `core.fsmonitor`, which git would start.
    git.args(["-c", "core.fsmonitor=false"]);
    git.args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).arg(&path);
    git.current_dir(existing_folder);
    git.env("PATH", std::env::join_paths(user.search_path()).unwrap_or_default());
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match git.status() {
        Ok(status) => status.code() != Some(NOT_TRACKED),
        Err(_) => true,
    }
}
