//! Gives git in an addon's HOME the user's name and address, and no other of the user's settings.

use std::io::Read;
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use stockade_sandbox::PathRule;

use super::folder::Folder;
use crate::UserContext;

/// Git reads this file before `~/.gitconfig`, so a granted or a repository's setting still wins.
pub(super) const FOLDER: &str = ".config/git";
const FILE: &str = "config";
const HEADER: &str = "# Stockade writes this file at each launch, until it is edited.\n[user]\n";
const KEYS: [&str; 2] = ["name", "email"];

/// PATH is not searched, because an addon may have written a false `git` to a folder on PATH.
const TRUSTED_PATHS: &[&str] =
    &["/usr/bin/git", "/usr/local/bin/git", "/run/current-system/sw/bin/git"];
/// The variables that tell git where the user's settings are.
const VARIABLES: &[&str] = &["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];
/// Git reads the repository's own files too, and an addon could have made one a pipe.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_OUTPUT_BYTES: usize = 4096;

/// Does nothing where the folder is granted or cannot be written, since the launch works anyway.
pub(super) fn update(home: &Folder, user: &UserContext, grants: &[PathRule]) {
    // The user's settings can depend on the repository.
    let repository = grants.iter().map(|rule| &rule.path).find(|path| path.join(".git").exists());
    let Some(settings) = users_settings(user, repository.unwrap_or(&user.directory)) else {
        return remove_if_unedited(home);
    };
    let Ok(folder) = home.descend(FOLDER.as_ref(), Folder::make_subfolder) else { return };
    let content = HEADER.to_owned() + &settings;
    let is_outdated = match folder.read(FILE.as_ref()) {
        Some(present) => present != content.as_bytes() && is_unedited(&present),
        None => !folder.has(FILE.as_ref()),
    };
    if is_outdated {
        let _ = folder.replace(FILE.as_ref(), content.as_bytes());
    }
}

pub(super) fn remove_if_unedited(home: &Folder) {
    if let Ok(folder) = home.descend(FOLDER.as_ref(), Folder::subfolder)
        && folder.read(FILE.as_ref()).is_some_and(|present| is_unedited(&present))
    {
        folder.remove(FILE.as_ref());
    }
}

/// Git writes a changed value without the quotes that [`users_settings`] puts around each.
fn is_unedited(content: &[u8]) -> bool {
    let Some(settings) = content.strip_prefix(HEADER.as_bytes()) else { return false };
    let is_own_line =
        |line: &str| KEYS.iter().any(|key| line.starts_with(&format!("\t{key} = \"")));
    String::from_utf8_lossy(settings).lines().all(is_own_line)
}

/// Returns the lines for the `[user]` section, or `None` if the user has set neither key.
fn users_settings(user: &UserContext, repository: &Path) -> Option<String> {
    let listing = ask_git(user, repository)?;
    // Each record follows its scope. A repository's own settings are not the user's.
    let fields: Vec<_> = listing.split('\0').collect();
    let records = fields.chunks_exact(2).filter(|pair| pair[0] == "global").map(|pair| pair[1]);
    let mut settings = String::new();
    for key in KEYS {
        // Each record is the key, a line feed and the value. The last one for a key counts.
        let prefix = format!("user.{key}\n");
        let value = records.clone().rev().find_map(|record| record.strip_prefix(&prefix));
        if let Some(value) = value.filter(|value| !value.contains(char::is_control)) {
            let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
            settings += &format!("\t{key} = \"{escaped}\"\n");
        }
    }
    Some(settings).filter(|settings| !settings.is_empty())
}

fn ask_git(user: &UserContext, repository: &Path) -> Option<String> {
    let is_relocated = VARIABLES.iter().any(|name| user.variable(name).is_some());
    let usual_files = [user.home.join(".gitconfig"), user.home.join(FOLDER).join(FILE)];
    if !is_relocated && !usual_files.iter().any(|file| file.exists()) {
        return None;
    }
    let mut command = Command::new(TRUSTED_PATHS.iter().find(|path| Path::new(path).exists())?);
    command.args(["config", "--null", "--show-scope", "--get-regexp", r"^user\.(name|email)$"]);
    command.env_clear().env("HOME", &user.home);
    command.envs(VARIABLES.iter().filter_map(|name| Some((name, user.variable(name)?))));
    command.current_dir(if repository.is_dir() { repository } else { &user.home });
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut git = command.spawn().ok()?;

    let output = git.stdout.take().and_then(read_with_timeout);
    // Git has usually exited already.
    let _ = git.kill();
    let _ = git.wait();
    output
}

/// Git prints so little that it does so in one write, at its end.
fn read_with_timeout(mut stdout: ChildStdout) -> Option<String> {
    let timeout = Timespec::try_from(TIMEOUT).ok();
    if poll(&mut [PollFd::new(&stdout, PollFlags::IN)], timeout.as_ref()) != Ok(1) {
        return None;
    }
    let mut output = [0; MAX_OUTPUT_BYTES];
    let length = stdout.read(&mut output).ok()?;
    Some(String::from_utf8_lossy(&output[..length]).into_owned())
}
