//! Opens each path that a confinement allows. A path is opened only once, so the file that is
//! checked is the file that the program gets access to.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, openat};

use super::baseline;
use super::descriptors::{HANDLE_FLAGS, open_handle, real_path};
use crate::error::{Cause, During, Failure, Step};
use crate::{Access, Confinement, PathRule};

/// Receives an allowed path, the access to the path, and a handle of the file.
type Visitor<'a> = dyn FnMut(&Path, Access, OwnedFd) -> io::Result<()> + 'a;

/// Visits the system's readable paths, including `extra_system_paths`, and then the paths of the
/// confinement's rules. Nothing below a visited path is excluded.
pub(super) fn visit_all(
    confinement: &Confinement,
    extra_system_paths: &[&str],
    visit: &mut Visitor<'_>,
) -> Result<(), Failure> {
    let system_paths = baseline::READABLE
        .iter()
        .chain(extra_system_paths)
        .map(PathBuf::from)
        .chain(baseline::resolver_paths(confinement.network));
    // One rule is reused for every system path, so that the exclusions are copied only once.
    let mut system_rule = confinement.system_rule("");
    for path in system_paths {
        // A system path may be a link, and any one distribution lacks many of the paths.
        if let Ok(handle) = open_handle(&path) {
            system_rule.path = path;
            visit_path(&system_rule, &system_rule.path, handle, visit).during(Step::Prepare)?;
        }
    }
    for rule in &confinement.paths {
        visit_rule(rule, visit)?;
    }
    Ok(())
}

fn visit_rule(rule: &PathRule, visit: &mut Visitor<'_>) -> Result<(), Failure> {
    let shown_path = || rule.path.display().to_string();
    let handle = open_handle(&rule.path).during(Step::OpenPath(shown_path()))?;
    let real_path = real_path(&handle).during(Step::OpenPath(shown_path()))?;
    if real_path != rule.path {
        let cause = Cause::PathRedirected { real_path };
        return Err(Failure::new(Step::RedirectedPath(shown_path()), cause));
    }
    visit_path(rule, &rule.path, handle, visit).during(Step::OpenPath(shown_path()))
}

/// Visits `path`, or each entry of `path` if the folder is split. Access to a folder always
/// extends to everything below, so a folder above an exclusion cannot be allowed as a whole.
fn visit_path(
    rule: &PathRule,
    path: &Path,
    handle: OwnedFd,
    visit: &mut Visitor<'_>,
) -> io::Result<()> {
    if !rule.covers(path) {
        return Ok(());
    }
    if !rule.splits(path) {
        return visit(path, rule.access, handle);
    }
    for name in entry_names(rule, path) {
        // An entry that has vanished, or that is closed to this user, is simply not allowed.
        if let Ok(entry) = openat(&handle, &name, HANDLE_FLAGS | OFlags::NOFOLLOW, Mode::empty()) {
            visit_path(rule, &path.join(name), entry, visit)?;
        }
    }
    Ok(())
}

/// Returns the names in a split folder.
fn entry_names(rule: &PathRule, folder: &Path) -> BTreeSet<OsString> {
    let mut names = BTreeSet::new();
    if let Ok(entries) = fs::read_dir(folder) {
        names.extend(entries.flatten().map(|entry| entry.file_name()));
    }
    // Some folders cannot be listed, such as `/home` on some systems. The name that leads down
    // to each exclusion is known even then.
    for exclusion in &rule.exclusions {
        if let Ok(relative) = exclusion.path().strip_prefix(folder)
            && let Some(name) = relative.iter().next()
        {
            names.insert(name.to_owned());
        }
    }
    names
}
