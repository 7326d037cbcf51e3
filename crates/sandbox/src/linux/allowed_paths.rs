//! Opens each path that a confinement allows. A path is opened only once, so the file that is
//! checked is the file that the program gets access to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, openat};

use super::descriptors::{HANDLE_FLAGS, open_handle, real_path};
use crate::error::{Cause, During, Failure, Step};
use crate::{Access, Confinement, Exclusion, PathRule};

/// Receives an allowed path, the access to the path, and a handle of the file.
type Visitor<'a> = dyn FnMut(&Path, Access, OwnedFd) -> io::Result<()> + 'a;

/// Visits those of the system's paths that exist. Nothing below a visited path is excluded.
pub(super) fn visit_system(
    confinement: &Confinement,
    paths: Vec<PathBuf>,
    visit: &mut Visitor<'_>,
) -> Result<(), Failure> {
    let exclusions = &confinement.system_exclusions;
    let index = ExclusionIndex::new(exclusions);
    for path in paths {
        // A system path may be a link, and any one distribution lacks many of the paths.
        if !exclusions.iter().any(|exclusion| exclusion.covers(&path))
            && let Ok(handle) = open_handle(&path)
        {
            visit_path(&index, Access::Read, &path, handle, visit).during(Step::Prepare)?;
        }
    }
    Ok(())
}

/// Visits the paths that a rule allows. Nothing below a visited path is excluded.
pub(super) fn visit_rule(rule: &PathRule, visit: &mut Visitor<'_>) -> Result<(), Failure> {
    let shown_path = || rule.path.display().to_string();
    let handle = open_handle(&rule.path).during(Step::OpenPath(shown_path()))?;
    let real_path = real_path(&handle).during(Step::OpenPath(shown_path()))?;
    if real_path != rule.path {
        let cause = Cause::PathRedirected { real_path };
        return Err(Failure::new(Step::RedirectedPath(shown_path()), cause));
    }
    if !rule.covers(&rule.path) {
        return Ok(());
    }
    let index = ExclusionIndex::new(&rule.exclusions);
    visit_path(&index, rule.access, &rule.path, handle, visit).during(Step::OpenPath(shown_path()))
}

/// Visits `path`, or each entry of `path` if the folder is split. Access to a folder always
/// extends to everything below, so a folder above an exclusion cannot be allowed as a whole.
fn visit_path(
    index: &ExclusionIndex<'_>,
    access: Access,
    path: &Path,
    handle: OwnedFd,
    visit: &mut Visitor<'_>,
) -> io::Result<()> {
    let Some(split) = index.split_folders.get(path) else { return visit(path, access, handle) };
    for name in split.entry_names(path) {
        let entry_path = path.join(&name);
        let is_excluded = index.trees.contains(entry_path.as_path())
            || split.by_name.iter().any(|exclusion| exclusion.covers(&entry_path));
        // An entry that has vanished, or that is closed to this user, is simply not allowed.
        if !is_excluded
            && let Ok(entry) =
                openat(&handle, &name, HANDLE_FLAGS | OFlags::NOFOLLOW, Mode::empty())
        {
            visit_path(index, access, &entry_path, entry, visit)?;
        }
    }
    Ok(())
}

/// Exclusions, arranged so that the time for one entry does not grow with their number.
#[derive(Default)]
struct ExclusionIndex<'a> {
    trees: HashSet<&'a Path>,
    split_folders: HashMap<&'a Path, SplitFolder<'a>>,
}

#[derive(Default)]
struct SplitFolder<'a> {
    /// The exclusions that leave out some of this folder's entries by their names.
    by_name: Vec<&'a Exclusion>,
    /// The entries that lead down to an exclusion.
    ways_down: Vec<&'a OsStr>,
}

impl<'a> ExclusionIndex<'a> {
    fn new(exclusions: &'a [Exclusion]) -> Self {
        let mut index = Self::default();
        for exclusion in exclusions {
            let path = exclusion.path();
            match exclusion {
                Exclusion::Tree(_) => _ = index.trees.insert(path),
                _ => index.split_folders.entry(path).or_default().by_name.push(exclusion),
            }
            for (entry, folder) in path.ancestors().zip(path.ancestors().skip(1)) {
                index.split_folders.entry(folder).or_default().ways_down.extend(entry.file_name());
            }
        }
        index
    }
}

impl SplitFolder<'_> {
    fn entry_names(&self, folder: &Path) -> BTreeSet<OsString> {
        // Some folders cannot be listed, such as `/home` on some systems. The name that leads down
        // to each exclusion is known even then.
        let mut names: BTreeSet<_> = self.ways_down.iter().map(OsString::from).collect();
        if let Ok(entries) = fs::read_dir(folder) {
            names.extend(entries.flatten().map(|entry| entry.file_name()));
        }
        names
    }
}
