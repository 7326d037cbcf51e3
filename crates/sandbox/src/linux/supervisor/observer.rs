//! Predicts which calls on paths Landlock will refuse. A prediction is only reported, and never
//! allows or refuses a call.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::getpid;

use super::caller::Caller;
use super::context::Context;
use super::path_use::{PathUse, Purpose};
use crate::linux::descriptors::real_path;
use crate::linux::tree::{self, Location};
use crate::linux::{baseline, procfs};
use crate::{Access, Confinement, PathAction, PathDenial};

pub(super) struct Observer<'a> {
    confinement: &'a Confinement,
    single_files: Vec<SingleFile<'a>>,
}

/// A file that only a rule for that very file allows. Landlock ties a rule to an inode, so the rule
/// stops working if another file takes the path.
struct SingleFile<'a> {
    path: &'a Path,
    inode_at_launch: u64,
}

impl<'a> Observer<'a> {
    pub(super) fn new(confinement: &'a Confinement) -> Self {
        let mut single_files = Vec::new();
        for rule in &confinement.paths {
            let Ok(metadata) = rule.path.metadata() else { continue };
            let mut other_rules = confinement.paths.iter().filter(|other| other.path != rule.path);
            if metadata.is_file() && !other_rules.any(|other| other.covers(&rule.path)) {
                single_files.push(SingleFile { path: &rule.path, inode_at_launch: metadata.ino() });
            }
        }
        Self { confinement, single_files }
    }

    /// Returns the denial that a use of a path is about to meet. A call that will succeed, or fail
    /// for a reason other than Landlock, has no denial.
    pub(super) fn predict_denial(
        &self,
        context: &Context<'_>,
        caller: &Caller,
        path_use: &PathUse,
    ) -> Option<PathDenial> {
        let PathUse { folder, address, purpose } = *path_use;
        let path = caller.read_path(address).ok()?;
        let mut found = caller.open_path(folder, &path, path_use.at_flags());
        // The tree's mounts may hide the file. One that it is about to make is its own, though.
        let is_hidden = matches!(found, Err(Errno::ACCESS))
            || matches!(found, Err(Errno::NOENT)) && !purpose.may_create();
        if is_hidden {
            found = context.open_on_host(&path).ok_or(Errno::NOENT);
        }
        let for_file = |file, action| self.predict_for_file(context, file, action);
        let for_entry = || predict_for_entry(context, caller, folder, &path);
        match &found {
            Ok(file) => match purpose {
                Purpose::Open { flags } if flags & libc::O_ACCMODE == libc::O_RDONLY => {
                    for_file(file, PathAction::Read)
                }
                Purpose::Open { .. } => for_file(file, PathAction::Write),
                Purpose::Execute => for_file(file, PathAction::Execute),
                Purpose::Remove | Purpose::Replace => for_entry(),
                Purpose::Create => None,
            },
            Err(Errno::NOENT) if purpose.may_create() => for_entry(),
            Err(_) => None,
        }
    }

    /// Predicts the denial of reading, writing or executing a file that exists.
    fn predict_for_file(
        &self,
        context: &Context<'_>,
        file: &OwnedFd,
        action: PathAction,
    ) -> Option<PathDenial> {
        let path = grantable_path(file)?;
        let access = if action == PathAction::Write { Access::Write } else { Access::Read };
        if !context.permits(file, &path, access) {
            let is_listing = access == Access::Read
                && self.confinement.paths.iter().any(|rule| rule.splits(&path));
            if is_listing || is_always_allowed(context, &path) {
                return None;
            }
            // What an unreadable program lacks is the right to read.
            let action = if action == PathAction::Execute { PathAction::Read } else { action };
            return Some(PathDenial { action, path });
        }
        if let Some(single_file) = self.single_files.iter().find(|single| single.path == path) {
            let inode = rustix::fs::fstat(file).ok()?.st_ino;
            if inode != single_file.inode_at_launch {
                return Some(PathDenial { action: PathAction::Reopen, path });
            }
        }
        if action == PathAction::Execute && !self.may_execute(&path) {
            return Some(PathDenial { action: PathAction::Execute, path });
        }
        None
    }

    fn may_execute(&self, path: &Path) -> bool {
        match &self.confinement.programs {
            Some(programs) => programs.iter().any(|program| path == program),
            None => true,
        }
    }
}

/// Predicts the denial of making, moving or deleting an entry of a folder.
fn predict_for_entry(
    context: &Context<'_>,
    caller: &Caller,
    folder: i32,
    path: &[u8],
) -> Option<PathDenial> {
    let path = Path::new(OsStr::from_bytes(path));
    // The parent of a bare name is the empty path, which the join turns into `./`.
    let parent = Path::new(".").join(path.parent()?);
    let parent = parent.as_os_str().as_bytes();
    let handle =
        caller.open_path(folder, parent, 0).ok().or_else(|| context.open_on_host(parent))?;
    let real_parent = real_path(&handle).ok()?;
    if context.permits(&handle, &real_parent, Access::Write) {
        return None;
    }
    Some(PathDenial { action: PathAction::Create, path: real_parent.join(path.file_name()?) })
}

/// Returns the path that a user could grant to allow a file. Pipes, deleted files and files in
/// memory have no such path.
pub(super) fn grantable_path(file: &OwnedFd) -> Option<PathBuf> {
    let path = real_path(file).ok()?;
    let is_deleted = path.as_os_str().as_bytes().ends_with(b" (deleted)");
    if path.is_absolute() && !is_deleted { Some(path) } else { None }
}

fn is_always_allowed(context: &Context<'_>, path: &Path) -> bool {
    let layout = context.duties.layout;
    baseline::DEVICES.iter().any(|device| path == Path::new(device))
        || layout.has_namespaces && path.starts_with("/proc")
        || layout.own_network && path == Path::new("/etc/hosts")
        || path == Path::new("/proc")
        || is_proc_folder_of_tree(path)
}

/// Returns whether a path is in the `/proc` folder of a process that is not known to be outside the
/// tree. The keeper's folder counts too, since the keeper resolves the caller's `/proc/self` there.
fn is_proc_folder_of_tree(path: &Path) -> bool {
    let Ok(below_proc) = path.strip_prefix("/proc") else { return false };
    let first_name = below_proc.iter().next().and_then(OsStr::to_str);
    let Some(pid) = first_name.and_then(procfs::parse_pid) else { return false };
    pid == getpid() || tree::locate_task(pid) != Location::Outside
}
