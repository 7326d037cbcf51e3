//! Asks git whether a client's file is shared with other people.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use stockade_launch::UserContext;
use stockade_store::file;

/// The exit status of `git ls-files --error-unmatch` and of `git check-ignore` that means no.
const NO: i32 = 1;

/// Whether git tracks a file. If git cannot be asked, any file in a repository counts as tracked.
pub fn is_tracked(user: &UserContext, path: &Path) -> bool {
    let question = ["--literal-pathspecs", "ls-files", "--error-unmatch"];
    repository_of(path).is_some() && !says_no(user, &question, path)
}

/// Whether `git add` would take a file.
pub(crate) fn can_be_added(user: &UserContext, path: &Path) -> bool {
    repository_of(path).is_some() && says_no(user, &["check-ignore", "--quiet"], path)
}

/// The root of the work tree that a file lies in.
pub(crate) fn repository_of(path: &Path) -> Option<PathBuf> {
    let path = file::resolve(path);
    path.parent()?.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

fn says_no(user: &UserContext, question: &[&str], path: &Path) -> bool {
    let path = file::resolve(path);
    // The file's own folder may not exist yet.
    let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
        return false;
    };

    let mut git = Command::new("git");
    // A repository's own config could name a program for `core.fsmonitor`, which git would start.
    git.args(["-c", "core.fsmonitor=false"]);
    git.args(question).arg("--").arg(&path);
    git.current_dir(folder);
    git.env("PATH", std::env::join_paths(user.search_path()).unwrap_or_default());
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    git.status().is_ok_and(|status| status.code() == Some(NO))
}
