//! Plans the file system that `bwrap` shows to a program on a kernel without Landlock.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::descriptors::file_type;
use super::{allowed_paths, baseline};
use crate::error::Failure;
use crate::layout::Layout;
use crate::{Access, Confinement};

/// All that the program will see of the file system. Each file keeps its path.
pub(super) struct Mounts {
    /// The bind mounts, in an order that puts a folder before everything below the folder.
    pub(super) binds: Vec<Bind>,
    /// The symbolic links to recreate.
    pub(super) links: Vec<PathBuf>,
}

pub(super) struct Bind {
    pub(super) path: PathBuf,
    pub(super) access: Access,
    pub(super) handle: OwnedFd,
}

impl Mounts {
    pub(super) fn plan(confinement: &Confinement) -> Result<Self, Failure> {
        let mut binds = Vec::new();
        let mut links: Vec<_> = confinement.links.iter().map(PathBuf::from).collect();
        let mut add = |path: &Path, access, handle: OwnedFd| {
            if file_type(&handle)? == FileType::Symlink {
                links.push(path.to_owned());
            } else if !is_in_proc(path) {
                binds.push(Bind { path: path.to_owned(), access, handle });
            }
            Ok(())
        };
        let mut system_paths = baseline::readable_paths(confinement.network, Layout::default());
        system_paths.push(baseline::ALTERNATIVES_FOLDER.into());
        allowed_paths::visit_system(confinement, system_paths, &mut add)?;
        for rule in &confinement.paths {
            allowed_paths::visit_rule(rule, &mut add)?;
        }

        let binds = without_redundant(binds);
        links.retain(|link| !binds.iter().any(|bind| bind.overlaps(link)) && !is_in_proc(link));
        links.sort();
        links.dedup();
        Ok(Self { binds, links })
    }

    /// Returns whether a bind mount shows `path`.
    pub(super) fn shows(&self, path: &Path) -> bool {
        self.binds.iter().any(|bind| path.starts_with(&bind.path))
    }
}

impl Bind {
    /// Returns whether this mount already gives all the access that `other` would give.
    fn includes(&self, other: &Self) -> bool {
        other.path.starts_with(&self.path) && self.access.includes(other.access)
    }

    /// Returns whether `path` is at, above or below this mount.
    fn overlaps(&self, path: &Path) -> bool {
        path.starts_with(&self.path) || self.path.starts_with(path)
    }
}

/// Nothing is taken from this machine's `/proc`, since `bwrap` mounts a new `/proc`.
fn is_in_proc(path: &Path) -> bool {
    path.starts_with("/proc")
}

/// Sorts the mounts by path, and leaves out each mount that an earlier mount includes.
fn without_redundant(mut binds: Vec<Bind>) -> Vec<Bind> {
    // Of two mounts with one path, the writable mount sorts first.
    let is_read_only = |bind: &Bind| bind.access == Access::Read;
    binds.sort_by(|a, b| a.path.cmp(&b.path).then(is_read_only(a).cmp(&is_read_only(b))));

    let mut needed: Vec<Bind> = Vec::new();
    for bind in binds {
        if !needed.iter().any(|earlier| earlier.includes(&bind)) {
            needed.push(bind);
        }
    }
    needed
}
