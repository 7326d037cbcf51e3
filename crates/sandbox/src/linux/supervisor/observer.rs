//! Foresees which calls on paths Landlock will refuse. Nothing here allows or refuses anything.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::io::Errno;
use rustix::process::Pid;

use super::caller::Caller;
use crate::linux::{baseline, real_path, tree};
use crate::{Access, Confinement, PathAction, PathDenial};

/// A path in the caller's memory, and what it wants with it.
#[derive(Clone, Copy)]
pub(super) struct Use {
    folder: i32,
    address: u64,
    purpose: Purpose,
}

#[derive(Clone, Copy)]
enum Purpose {
    Open(i32),
    Execute,
    Make,
    Remove,
    Replace,
}

impl Use {
    /// `None` for a call that is not observed.
    pub(super) fn all_of(call: c_long, arguments: [u64; 6]) -> Option<Vec<Self>> {
        use Purpose::{Execute, Make, Open, Remove, Replace};
        let plain =
            |path: usize, purpose| Self { folder: AT_FDCWD, address: arguments[path], purpose };
        let at = |path: usize, purpose| Self {
            folder: arguments[path - 1] as i32,
            ..plain(path, purpose)
        };
        Some(match call {
            libc::SYS_openat => vec![at(1, Open(arguments[2] as i32))],
            libc::SYS_execve => vec![plain(0, Execute)],
            libc::SYS_mkdirat => vec![at(1, Make)],
            libc::SYS_unlinkat => vec![at(1, Remove)],
            libc::SYS_symlinkat => vec![at(2, Make)],
            libc::SYS_linkat => vec![at(3, Make)],
            libc::SYS_renameat2 => vec![at(1, Remove), at(3, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_renameat => vec![at(1, Remove), at(3, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => vec![plain(0, Remove), plain(1, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => vec![plain(0, Open(arguments[1] as i32))],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat => vec![plain(0, Open(libc::O_CREAT | libc::O_WRONLY))],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => vec![plain(0, Make)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir | libc::SYS_unlink => vec![plain(0, Remove)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink | libc::SYS_link => vec![plain(1, Make)],
            _ => return None,
        })
    }
}

pub(super) struct Observer<'a> {
    confinement: &'a Confinement,
    /// The inodes of the files that were granted one by one, since a rule holds no name.
    single_files: Vec<(&'a Path, u64)>,
}

impl<'a> Observer<'a> {
    pub(super) fn new(confinement: &'a Confinement) -> Self {
        use std::os::unix::fs::MetadataExt;
        let grants = confinement.paths.iter().filter(|_| confinement.observed);
        let single_files = grants.filter_map(|grant| {
            let found = grant.path.metadata().ok().filter(|found| found.is_file())?;
            let mut others = confinement.paths.iter().filter(|other| other.path != grant.path);
            (!others.any(|other| other.covers(&grant.path))).then(|| (&*grant.path, found.ino()))
        });
        Self { confinement, single_files: single_files.collect() }
    }

    pub(super) fn foresee(&self, caller: &Caller, used: Use) -> Option<PathDenial> {
        let Use { folder, address, purpose } = used;
        let named = caller.read_path(address).ok()?;
        let follows = match purpose {
            Purpose::Open(flags) => flags & libc::O_NOFOLLOW == 0,
            other => matches!(other, Purpose::Execute),
        };
        let found = caller.open_path(folder, &named, if follows { 0 } else { AT_SYMLINK_NOFOLLOW });
        let (act, file) = match (purpose, found) {
            (Purpose::Open(flags), Ok(file)) if flags & libc::O_ACCMODE == libc::O_RDONLY => {
                (PathAction::Read, file)
            }
            (Purpose::Open(_), Ok(file)) => (PathAction::Write, file),
            (Purpose::Execute, Ok(file)) => (PathAction::Execute, file),
            (Purpose::Open(flags), Err(_)) if flags & libc::O_CREAT == 0 => return None,
            (Purpose::Remove | Purpose::Replace, Ok(_))
            | (Purpose::Open(_) | Purpose::Make | Purpose::Replace, Err(Errno::NOENT)) => {
                return self.foresee_entry(caller, folder, Path::new(OsStr::from_bytes(&named)));
            }
            _ => return None,
        };
        let path = grantable_path(&file)?;
        let access = if act == PathAction::Write { Access::Write } else { Access::Read };
        let act = if self.confinement.permits(&path, access) {
            let granted = self.single_files.iter().find(|(granted, _)| *granted == path);
            let is_unlisted = |programs: &Vec<_>| !programs.iter().any(|listed| path == *listed);
            match granted {
                Some((_, inode)) if rustix::fs::fstat(&file).ok()?.st_ino != *inode => {
                    PathAction::Reopen
                }
                _ if act == PathAction::Execute
                    && self.confinement.programs.as_ref().is_some_and(is_unlisted) =>
                {
                    act
                }
                _ => return None,
            }
        } else if baseline::DEVICES.iter().any(|device| path == Path::new(device))
            || is_own_proc(&path)
        {
            return None;
        } else if act == PathAction::Execute {
            PathAction::Read
        } else {
            act
        };
        Some(PathDenial { act, path })
    }

    fn foresee_entry(&self, caller: &Caller, folder: i32, named: &Path) -> Option<PathDenial> {
        let parent = Path::new(".").join(named.parent()?);
        let parent =
            real_path(caller.open_path(folder, parent.as_os_str().as_bytes(), 0).ok()?).ok()?;
        let path: PathBuf = parent.join(named.file_name()?);
        (!self.confinement.permits(&parent, Access::Write))
            .then_some(PathDenial { act: PathAction::Create, path })
    }
}

/// Pipes, deleted files and files in memory have none.
pub(super) fn grantable_path(file: &OwnedFd) -> Option<PathBuf> {
    real_path(file)
        .ok()
        .filter(|path| path.is_absolute() && !path.as_os_str().as_bytes().ends_with(b" (deleted)"))
}

/// `/proc/self` leads the keeper to its own folder.
fn is_own_proc(path: &Path) -> bool {
    let first = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next()?.to_str());
    let pid = first.and_then(|first| Pid::from_raw(first.parse::<u32>().ok()? as i32));
    pid.is_some_and(|pid| pid == rustix::process::getpid() || tree::contains(pid) != Some(false))
}
