//! What a typed `--protect` means.

use std::path::{Component, Path, PathBuf};

use stockade_permissions::{append_new, protect};
use stockade_store::file;
use stockade_types::template::{self, DATA, WORKSPACE};

use crate::typed::{absolute, as_utf8};
use crate::{Error, UserContext};

/// Turns typed paths into entries of `protect`. `write` holds all the write grants, in stored form.
///
/// Links are left for the launch to follow, since it protects them too.
pub fn typed_protections(
    user: &UserContext,
    typed: &[PathBuf],
    write: &[String],
) -> Result<Vec<String>, Error> {
    let mut entries = Vec::new();
    for path in typed {
        append_new(&mut entries, &meanings(user, path, write)?);
    }
    protect::check_paths(&entries)?;
    Ok(entries)
}

fn meanings(user: &UserContext, typed: &Path, write: &[String]) -> Result<Vec<String>, Error> {
    let tidy: PathBuf = typed.components().collect();
    if tidy.starts_with(WORKSPACE) || tidy.starts_with(DATA) {
        return Ok(vec![template::from_argument(as_utf8(&tidy)?)]);
    }
    if tidy.components().any(|part| part == Component::ParentDir) {
        return Ok(vec![literal(&without_parent_steps(&absolute(user, &tidy)))?]);
    }
    if tidy.is_absolute() || tidy.starts_with("~") || tidy.starts_with(".") {
        return Ok(vec![literal(&absolute(user, &tidy))?]);
    }
    meanings_of_bare_path(user, &tidy, write)
}

/// A path such as `.git` or `sub/.git` may start in each write grant, or in the current folder. If
/// both readings name something, both are protected.
fn meanings_of_bare_path(
    user: &UserContext,
    typed: &Path,
    write: &[String],
) -> Result<Vec<String>, Error> {
    let here = &user.directory;
    let from_here = here.join(typed);
    let real = |stored: &String| file::resolve(&user.expand_path(stored, Path::new("/nowhere")));
    if write.iter().any(|stored| real(stored) == *here) {
        return Ok(vec![literal(typed)?]);
    }
    let reaches_from_here = |stored: &&String| {
        let granted = real(stored);
        let overlaps = from_here.starts_with(&granted) || granted.starts_with(&from_here);
        overlaps && (granted.starts_with(here) || exists(&from_here))
    };
    let mut meanings = match write.iter().find(reaches_from_here) {
        None => return Ok(vec![literal(typed)?]),
        // The protection has to follow that grant into other workspaces.
        Some(stored) if template::uses_workspace(stored) => {
            vec![format!("{WORKSPACE}/{}", literal(typed)?)]
        }
        Some(_) => vec![literal(&from_here)?],
    };
    if write.iter().any(|stored| exists(&real(stored).join(typed))) {
        meanings.push(literal(typed)?);
    }
    Ok(meanings)
}

/// Resolves the folder and keeps the last name, which may be a link.
fn without_parent_steps(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => file::resolve(folder).join(name),
        _ => file::resolve(path),
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn literal(path: &Path) -> Result<String, Error> {
    let tidy: PathBuf = path.components().collect();
    Ok(template::literal(as_utf8(&tidy)?))
}
