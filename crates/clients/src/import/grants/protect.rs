//! Guesses what an imported server that writes can do without.

use std::path::Path;

use stockade_install::DefaultProtections;
use stockade_permissions::protect::{CLIENT_FILES, GIT};
use stockade_permissions::{Permissions, append_new};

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
