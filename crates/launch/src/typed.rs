//! Paths that the user typed on the command line.

use std::path::{Path, PathBuf};

use stockade_permissions::Grants;
use stockade_policy::rules::Rules;
use stockade_types::check_path;
use stockade_types::template::{self, DATA, WORKSPACE};

use crate::guarded::GuardedPaths;
use crate::links::{Traced, trace};
use crate::{Error, UserContext, file_access};

/// Turns typed paths into stored ones. The user's own links are resolved now, once, so that a
/// launch need trust none; a link in a folder that an addon can write is refused.
pub fn typed_grants(
    user: &UserContext,
    rules: &Rules,
    read: &[PathBuf],
    write: &[PathBuf],
) -> Result<Grants, Error> {
    if read.is_empty() && write.is_empty() {
        return Ok(Grants::default());
    }
    let guarded_paths = GuardedPaths::survey(user, &rules.config.console.sources);
    let absolute = |typed: &Path| match typed.strip_prefix("~") {
        Ok(rest) => user.home.join(rest),
        Err(_) => user.directory.join(typed),
    };
    let mut writable = file_access::writable_by_addons(user, rules, &guarded_paths);
    let typed_writable = write.iter().filter_map(|typed| trace(&absolute(typed)).ok());
    writable.extend(
        typed_writable.map(|to| guarded_paths.narrow(&to.real, stockade_sandbox::Access::Write)),
    );

    let store = |typed: &PathBuf| {
        if typed.starts_with(WORKSPACE) || typed.starts_with(DATA) {
            let stored = template::from_argument(utf8(typed)?);
            return Ok(check_path(&stored).map(|()| stored)?);
        }
        let named = absolute(typed);
        let Traced { real, links } =
            trace(&named).map_err(|source| Error::BadGrant { path: named.clone(), source })?;
        if let Some(link) = links.iter().find(|link| file_access::can_replace(&writable, link)) {
            return Err(Error::UntrustedLink { named, link: link.clone(), real });
        }
        let hidden_on_the_way = links.iter().any(|link| guarded_paths.is_guarded(link));
        if guarded_paths.is_guarded(&real)
            && !links.is_empty()
            && !hidden_on_the_way
            && !guarded_paths.is_guarded(&named)
        {
            return Err(Error::GuardedTarget { named, real });
        }
        utf8(&real).map(template::literal)
    };
    Ok(Grants {
        read: read.iter().map(store).collect::<Result<_, _>>()?,
        write: write.iter().map(store).collect::<Result<_, _>>()?,
        ..Grants::default()
    })
}

fn utf8(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::NotUtf8(path.to_owned()))
}
