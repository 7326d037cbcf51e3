//! Where an entry with `uv run` finds its script and its packages.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_manifest::transport::LocalCommand;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::template;

/// The folder that uv works in. `None` for another program.
pub(super) fn directory(user: &UserContext, command: &LocalCommand) -> Option<PathBuf> {
    if program_name(&command.program) != "uv" {
        return None;
    }
    let start = expand(user, command.cwd.as_deref().unwrap_or(template::DATA));
    Some(start.join(expand(user, value_of(command, "--directory").unwrap_or("."))))
}

/// The folder in which the user has to run `uv sync`: the entry uses the `.venv` there as it is, and
/// a fresh clone has none.
pub fn folder_to_sync(user: &UserContext, server: &ServerEntry) -> Option<PathBuf> {
    let command = server.transport.command()?;
    let sets = |name: &str| command.env.contains_key(name);
    if !sets("UV_NO_SYNC") || sets("UV_PROJECT_ENVIRONMENT") {
        return None;
    }
    let named = expand(user, value_of(command, "--project").unwrap_or("."));
    let named = file::resolve(&directory(user, command)?.join(named));
    let project = named.ancestors().find(|folder| folder.join("pyproject.toml").is_file())?;
    // The members of a uv workspace share the environment at its root.
    let has_environment = project.ancestors().any(|folder| {
        let is_root = folder == project || folder.join("uv.lock").is_file();
        is_root && folder.join(".venv/pyvenv.cfg").is_file()
    });
    (!has_environment).then(|| project.to_owned())
}

fn expand(user: &UserContext, stored: &str) -> PathBuf {
    user.expand_path(stored, Path::new("/nowhere"))
}

/// Reads `--flag VALUE` and `--flag=VALUE`.
fn value_of<'a>(command: &'a LocalCommand, flag: &str) -> Option<&'a str> {
    let mut words = command.args.iter();
    while let Some(word) = words.next() {
        if word == flag {
            return words.next().map(String::as_str);
        }
        if let Some((_, value)) = word.split_once('=').filter(|(name, _)| *name == flag) {
            return Some(value);
        }
    }
    None
}
