//! Paths that the user typed on the command line.

use std::io;
use std::path::{Path, PathBuf};

use stockade_permissions::{Grants, socket};
use stockade_policy::rules::Rules;
use stockade_sandbox::Access;
use stockade_types::check_path;
use stockade_types::template::{self, DATA, WORKSPACE};

use crate::guarded::GuardedPaths;
use crate::links::{Traced, trace, trace_partly};
use crate::writable::WritablePaths;
use crate::{Error, UserContext};

/// Turns typed paths into grants, in stored form.
///
/// The user's own links are resolved now, once, so that a launch need not trust any link. A link in
/// a folder that an addon can write is refused.
pub fn typed_grants(
    user: &UserContext,
    rules: &Rules,
    read: &[PathBuf],
    write: &[PathBuf],
    sockets: &[PathBuf],
) -> Result<Grants, Error> {
    let mut grants = Grants::default();
    if read.is_empty() && write.is_empty() && sockets.is_empty() {
        return Ok(grants);
    }
    let guarded_paths = GuardedPaths::new(user, &rules.config.console.sources);
    let mut writable = WritablePaths::of_addons(user, rules, &guarded_paths);
    // The same command may have been run before, so what it makes writable is not trusted either.
    for typed in write {
        if let Ok(traced) = trace(&absolute(user, typed)) {
            writable.add(&[guarded_paths.rule_for(&traced.real, Access::Write)]);
        }
    }
    for typed in read {
        grants.read.push(to_stored(typed, trace, user, &guarded_paths, &writable)?);
    }
    for typed in write {
        grants.write.push(to_stored(typed, trace, user, &guarded_paths, &writable)?);
    }
    for typed in sockets {
        socket::check_is_path(as_utf8(typed)?)?;
        grants.sockets.push(to_stored(typed, trace_partly, user, &guarded_paths, &writable)?);
    }
    Ok(grants)
}

fn to_stored(
    typed: &Path,
    follow: fn(&Path) -> io::Result<Traced>,
    user: &UserContext,
    guarded_paths: &GuardedPaths,
    writable: &WritablePaths,
) -> Result<String, Error> {
    // A path with a placeholder can be resolved only at a launch.
    if typed.starts_with(WORKSPACE) || typed.starts_with(DATA) {
        let stored = template::from_argument(as_utf8(typed)?);
        check_path(&stored)?;
        return Ok(stored);
    }
    let named = absolute(user, typed);
    let traced =
        follow(&named).map_err(|source| Error::BadGrant { path: named.clone(), source })?;
    if let Some(link) = traced.links.iter().find(|link| writable.can_replace(link)) {
        return Err(Error::UntrustedLink { named, link: link.clone(), real: traced.real });
    }
    if traced.hides_guarded_target(&named, guarded_paths) {
        return Err(Error::GuardedTarget { named, real: traced.real });
    }
    Ok(template::literal(as_utf8(&traced.real)?))
}

pub(crate) fn absolute(user: &UserContext, typed: &Path) -> PathBuf {
    match typed.strip_prefix("~") {
        Ok(rest) => user.home.join(rest),
        Err(_) => user.directory.join(typed),
    }
}

pub(crate) fn as_utf8(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::NotUtf8(path.to_owned()))
}
