//! Paths that the user typed on the command line.

use std::path::{Path, PathBuf};

use stockade_policy::capabilities::{Grants, check_path};
use stockade_policy::rules::Rules;
use stockade_policy::template::{self, DATA, WORKSPACE};

use crate::guard::Guard;
use crate::links::{Traced, trace};
use crate::{Error, Host, reach};

/// Turns typed paths into stored ones. The user's own links are resolved now, once, so that a
/// launch need trust none; a link in a folder that an addon can write is refused.
pub fn typed_grants(
    host: &Host,
    rules: &Rules,
    read: &[PathBuf],
    write: &[PathBuf],
) -> Result<Grants, Error> {
    if read.is_empty() && write.is_empty() {
        return Ok(Grants::default());
    }
    let guard = Guard::survey(host, &rules.config.console.sources);
    let absolute = |typed: &Path| match typed.strip_prefix("~") {
        Ok(rest) => host.home.join(rest),
        Err(_) => host.directory.join(typed),
    };
    let mut writable = reach::writable_by_addons(host, rules, &guard);
    let typed_writable = write.iter().filter_map(|typed| trace(&absolute(typed)).ok());
    writable
        .extend(typed_writable.map(|to| guard.narrow(&to.real, stockade_sandbox::Access::Write)));

    let store = |typed: &PathBuf| {
        if typed.starts_with(WORKSPACE) || typed.starts_with(DATA) {
            let stored = template::from_argument(utf8(typed)?);
            return Ok(check_path(&stored).map(|()| stored)?);
        }
        let named = absolute(typed);
        let Traced { real, links } =
            trace(&named).map_err(|source| Error::BadGrant { path: named.clone(), source })?;
        if let Some(link) = links.iter().find(|link| reach::can_replace(&writable, link)) {
            return Err(Error::UntrustedLink { named, link: link.clone(), real });
        }
        let hidden_on_the_way = links.iter().any(|link| guard.is_guarded(link));
        if guard.is_guarded(&real)
            && !links.is_empty()
            && !hidden_on_the_way
            && !guard.is_guarded(&named)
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
