//! Opens each granted path once, so that what is checked is what is granted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, open, openat};

use super::{baseline, real_path};
use crate::error::{During, Failure, Step};
use crate::{Access, Confinement, PathRule};

pub(super) const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

type Take<'a> = dyn FnMut(&Path, Access, OwnedFd) -> io::Result<()> + 'a;

/// The system's paths, with `more` of them, and then the grants.
pub(super) fn each(
    confinement: &Confinement,
    more: &[&str],
    take: &mut Take<'_>,
) -> Result<(), Failure> {
    let system = baseline::READABLE.iter().chain(more).map(PathBuf::from);
    let mut grant =
        PathRule { except: confinement.system_except.clone(), ..PathRule::new("", Access::Read) };
    // The system's own paths may be links, and many are absent on any one distribution.
    for path in system.chain(baseline::resolver_files(confinement.network)) {
        if let Ok(file) = open(&path, HANDLE, Mode::empty()) {
            grant.path = path;
            split(&grant, &grant.path, file, take).during(Step::Prepare)?;
        }
    }
    for grant in &confinement.paths {
        let name = || grant.path.display().to_string();
        let file = open(&grant.path, HANDLE, Mode::empty()).during(Step::OpenGrant(name()))?;
        let real = real_path(&file).during(Step::OpenGrant(name()))?;
        if real != grant.path {
            let cause = io::Error::other(format!("it leads to `{}`", real.display()));
            return Err(Failure::new(Step::RedirectedGrant(name()), cause));
        }
        split(grant, &grant.path, file, take).during(Step::OpenGrant(name()))?;
    }
    Ok(())
}

/// Nothing can be subtracted, so a folder above an exclusion is granted entry by entry.
fn split(grant: &PathRule, path: &Path, file: OwnedFd, take: &mut Take<'_>) -> io::Result<()> {
    if !grant.covers(path) {
        return Ok(());
    }
    if !grant.splits(path) {
        return take(path, grant.access, file);
    }
    for name in entries(grant, path) {
        // An entry may have gone, or be closed to this user. Either way it is not granted.
        if let Ok(entry) = openat(&file, &name, HANDLE | OFlags::NOFOLLOW, Mode::empty()) {
            split(grant, &path.join(name), entry, take)?;
        }
    }
    Ok(())
}

/// The names in a split folder. The way down to each exclusion is known even where the folder
/// cannot be listed, as `/home` sometimes cannot.
fn entries(grant: &PathRule, folder: &Path) -> BTreeSet<OsString> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let on_the_way = grant
        .except
        .iter()
        .filter_map(|except| except.path().strip_prefix(folder).ok()?.iter().next());
    listed.map(|entry| entry.file_name()).chain(on_the_way.map(ToOwned::to_owned)).collect()
}
