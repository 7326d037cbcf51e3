//! From a granted socket's name to its real path.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use stockade_permissions::socket::{NAMING_VARIABLES, hands_over_account, path_in_variable};
use stockade_policy::console::ConsoleSettings;
use stockade_store::file;

use crate::guarded::GuardedPaths;
use crate::links::{Traced, belongs_to_system, trace_partly};
use crate::{Error, UserContext};

/// An error names at most this many of a folder's sockets.
const MAX_SUGGESTED: usize = 5;

/// Checks the links on the way as for any grant. The socket need not exist yet, since its service
/// may start later.
pub(crate) fn resolve(named: &Path, guarded_paths: &GuardedPaths) -> Result<Traced, Error> {
    if guarded_paths.is_never_granted(named) {
        return Err(Error::OwnSocket(named.to_owned()));
    }
    let traced =
        trace_partly(named).map_err(|source| Error::BadGrant { path: named.to_owned(), source })?;
    if let Some(link) = traced.untrusted_link(guarded_paths).cloned() {
        return Err(Error::UntrustedLink { named: named.to_owned(), link, real: traced.real });
    }
    if guarded_paths.is_never_granted(&traced.real) {
        return Err(Error::OwnSocket(traced.real));
    }
    if traced.hides_guarded_target(named, guarded_paths) {
        return Err(Error::GuardedTarget { named: named.to_owned(), real: traced.real });
    }
    if traced.real.is_dir() {
        let mut sockets = file::entries(&traced.real);
        sockets.retain(|entry| is_socket(entry));
        sockets.truncate(MAX_SUGGESTED);
        return Err(Error::FolderAsSocket { folder: traced.real, sockets });
    }
    if traced.real.exists() && !is_socket(&traced.real) {
        return Err(Error::NotASocket(traced.real));
    }
    Ok(traced)
}

pub(crate) fn is_socket(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket())
}

/// Whether this is one of the console's two sockets, in a place that the config chose. Their usual
/// place is among Stockade's own folders.
pub(crate) fn is_consoles(user: &UserContext, console: &ConsoleSettings, real: &Path) -> bool {
    if console.socket.is_empty() {
        return false;
    }
    let agents = user.expand_home(&console.socket);
    let approvers = agents.with_added_extension("approve");
    real == file::resolve(&agents) || real == file::resolve(&approvers)
}

/// The path that an item of a policy's `allowed_sockets` stands for. A link that the user or an
/// addon could have made is not followed, or it could point the item at any socket.
pub(crate) fn allowed_place(user: &UserContext, stored: &str) -> PathBuf {
    let named = user.expand_path(stored, Path::new("/"));
    match trace_partly(&named) {
        Ok(traced) if traced.links.iter().all(|link| belongs_to_system(link)) => traced.real,
        _ => named,
    }
}

/// Whether the path, or one of the user's variables, shows that the socket hands over the account.
pub(crate) fn is_dangerous(user: &UserContext, path: &Path) -> bool {
    // The home folder's own name says nothing about a service.
    hands_over_account(user.abbreviate(path).as_ref())
        || named_by_variables(user).any(|named| path.starts_with(named))
}

/// The sockets and folders that variables such as `SSH_AUTH_SOCK` name.
pub(crate) fn named_by_variables(user: &UserContext) -> impl Iterator<Item = PathBuf> {
    let values = NAMING_VARIABLES.iter().filter_map(|name| user.variable(name)?.to_str());
    values.filter_map(path_in_variable).map(|path| file::resolve(&path))
}
