//! Notes on sockets and protections that do less than the user may expect.

use std::path::Path;

use stockade_permissions::{Grants, Permissions, denial};
use stockade_policy::rules::Rules;
use stockade_types::template;

use crate::file_access::{FileAccess, OwnFiles};
use crate::guarded::GuardedPaths;
use crate::sockets::is_socket;
use crate::{Error, UserContext};

/// A note names at most this many paths, since most of the default protections are usually absent.
const MAX_NAMED: usize = 3;

/// The notes for a command that has only these grants, and shows no preview.
pub fn notes_on_grants(
    user: &UserContext,
    rules: &Rules,
    grants: &Grants,
) -> Result<Vec<String>, Error> {
    let names_socket = |stored: &String| is_socket(&user.expand_path(stored, Path::new("/")));
    // Resolving the grants lists folders, which most commands can be spared.
    if grants.protect.is_empty()
        && grants.sockets.is_empty()
        && !grants.read.iter().chain(&grants.write).any(names_socket)
    {
        return Ok(Vec::new());
    }
    let mut permissions = Permissions::default();
    permissions.add(grants);
    let guarded_paths = GuardedPaths::new(user, &rules.config.console.sources);
    let data = Path::new("/nowhere");
    let own = OwnFiles { data, code_dir: None, code: &[], names_interpreter: false };
    Ok(notes(user, &FileAccess::new(user, &guarded_paths, own, &permissions)?))
}

pub(crate) fn notes(user: &UserContext, files: &FileAccess<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for socket in files.sockets.iter().filter(|socket| !socket.exists()) {
        let path = user.abbreviate(socket);
        notes.push(format!("the socket {path} does not exist yet"));
    }
    for rule in &files.granted {
        if is_socket(&rule.path) && !files.sockets.contains(&rule.path) {
            let path = user.abbreviate(&rule.path);
            let grant = Grants { sockets: vec![template::literal(&path)], ..Grants::default() };
            let flag = denial::command(None, &grant);
            notes.push(format!("{path} is a socket, and connecting to it takes {flag}"));
        }
    }

    let absent: Vec<_> = files.absent_protected.iter().map(|path| user.abbreviate(path)).collect();
    match &absent[..] {
        [] => {}
        [path] => {
            notes.push(format!("protected {path} does not exist, so the addon could create it"))
        }
        paths => notes.push(format!(
            "protected {} do not exist, so the addon could create them",
            in_brief(paths)
        )),
    }

    let show = |stored: &String| user.abbreviate(template::display(stored).as_ref());
    let uncovered: Vec<_> = files.uncovered_protected.iter().map(show).collect();
    if !uncovered.is_empty() {
        let paths = in_brief(&uncovered);
        notes.push(format!("protecting {paths} changes nothing, since no write grant covers that"));
    }
    notes
}

fn in_brief(paths: &[String]) -> String {
    match paths.split_at_checked(MAX_NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => paths.join(", "),
    }
}
