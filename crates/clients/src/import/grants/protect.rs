//! Guesses what an imported server that writes can do without.

use std::path::{Path, PathBuf};

use stockade_install::DefaultProtections;
use stockade_launch::UserContext;
use stockade_permissions::protect::{CLIENT_FILES, GIT};
use stockade_permissions::{Grants, Permissions, append_new, denial};
use stockade_types::{AddonName, template};

/// What decides which libraries a project's code runs with.
const DEPENDENCIES: &[&str] =
    &["node_modules", "package.json", ".venv", "pyproject.toml", "uv.lock"];

/// Where a server's own code is. The paths are real.
#[derive(Default)]
pub(in crate::import) struct CodePlaces {
    /// The folders that its command names as its project.
    pub(super) folders: Vec<PathBuf>,
    /// Its program, script or module.
    pub(super) files: Vec<PathBuf>,
}

/// Protects `.git` and the clients' project files. `names` are what the server is known by.
pub(in crate::import) fn add_protections(
    permissions: &mut Permissions,
    names: &[&str],
    defaults: DefaultProtections,
) {
    if permissions.write.is_empty() || defaults == DefaultProtections::LeftOut {
        return;
    }
    let mut protect = Vec::new();
    if !names.iter().any(|name| is_about_git(name)) {
        protect.push(GIT.to_owned());
    }
    protect.extend(CLIENT_FILES.iter().map(ToString::to_string));
    // A server that is told to write inside such a folder cannot do without it.
    let is_written = |name: &String| {
        permissions.write.iter().any(|path| Path::new(path).iter().any(|part| part == &**name))
    };
    protect.retain(|name| !is_written(name));
    append_new(&mut permissions.protect, &protect);
}

/// Keeps a server from changing what it runs next time, where its write grants would let it.
/// Returns what the user should know of that.
pub(in crate::import) fn protect_code(
    user: &UserContext,
    addon: &AddonName,
    permissions: &mut Permissions,
    code: &CodePlaces,
    defaults: DefaultProtections,
) -> Vec<String> {
    let mut notes = Vec::new();
    for stored in permissions.write.clone() {
        let written = PathBuf::from(template::display(&stored));
        let shown = user.abbreviate(&written);
        let is_inside = |path: &&PathBuf| path.starts_with(&written);
        let folders: Vec<_> = code.folders.iter().filter(is_inside).cloned().collect();
        let can_protect = defaults == DefaultProtections::Applied;
        if folders.contains(&written) || (!folders.is_empty() && !can_protect) {
            permissions.write.retain(|other| *other != stored);
            append_new(&mut permissions.read, &[stored]);
            let grants = Grants {
                write: vec![template::literal(&shown)],
                protect: vec![GIT.to_owned()],
                ..Grants::default()
            };
            let command = denial::command(Some(addon), &grants);
            notes.push(format!(
                "is told to use {shown}, but may not write it, since its own code is there. \
                 If it has to: {command}"
            ));
            continue;
        }

        let mut parts = folders;
        for file in code.files.iter().filter(is_inside) {
            append_new(&mut parts, &parts_around(&written, file));
        }
        if parts.is_empty() {
            continue;
        }
        if can_protect {
            let stored: Vec<_> =
                parts.iter().map(|part| template::literal(&part.to_string_lossy())).collect();
            append_new(&mut permissions.protect, &stored);
        }
        if !can_protect || code.files.iter().any(|file| file.starts_with(&written)) {
            notes.push(format!(
                "its own code is in {shown}, and it could change any part that it may write"
            ));
        }
    }
    notes
}

/// The entry of `folder` that holds a file of code, and the dependencies beside that entry.
fn parts_around(folder: &Path, file: &Path) -> Vec<PathBuf> {
    let top = file.ancestors().find(|path| path.parent() == Some(folder));
    let dependencies = DEPENDENCIES.iter().map(|name| folder.join(name));
    top.map(Path::to_owned).into_iter().chain(dependencies).filter(|part| part.exists()).collect()
}

/// Whether a word of the name starts with `git`, as in `mcp-server-git` and `GitKraken`.
fn is_about_git(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| word.starts_with("git"))
}

#[cfg(test)]
mod tests {
    use super::DefaultProtections::{Applied, LeftOut};
    use super::*;

    fn guessed(write: &[&str], name: &str, defaults: DefaultProtections) -> Vec<String> {
        let write = write.iter().map(ToString::to_string).collect();
        let mut permissions = Permissions { write, ..Permissions::default() };
        add_protections(&mut permissions, &[name], defaults);
        permissions.protect
    }

    #[test]
    fn a_writer_is_given_the_defaults_where_they_apply() {
        assert_eq!(guessed(&["/a"], "digits", Applied), [&[GIT], CLIENT_FILES].concat());
        assert!(guessed(&["/a"], "digits", LeftOut).is_empty());
        assert!(guessed(&[], "digits", Applied).is_empty());
    }

    #[test]
    fn a_server_keeps_what_it_needs() {
        assert_eq!(guessed(&["/a"], "pypi:mcp-server-git", Applied), CLIENT_FILES);
        let protect = guessed(&["/a", "/a/.claude/memory"], "notes", Applied);
        assert!(
            protect.contains(&".cursor".to_owned()) && !protect.contains(&".claude".to_owned())
        );
    }
}
