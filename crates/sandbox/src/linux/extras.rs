//! Functions that other crates need, and that only Linux can provide.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::descriptors::{HANDLE_FLAGS, descriptor_path, open_handle};

/// Tries to raise a pipe's capacity to `bytes`.
pub fn widen_pipe(pipe: impl AsFd, bytes: usize) {
    // The descriptor may not be a pipe, or the user's limit for pipes may have been reached.
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, bytes);
}

/// Keeps this process's memory out of core files, and away from the account's other processes.
pub fn forbid_dumps() -> io::Result<()> {
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Opens a file below `root` for reading. The call fails if a `..` or a link leads out of `root`.
pub fn open_beneath(root: &Path, relative: &Path) -> rustix::io::Result<OwnedFd> {
    let root = open(root, HANDLE_FLAGS | OFlags::DIRECTORY, Mode::empty())?;
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS;
    openat2(root, relative, flags, Mode::empty(), resolve)
}

/// Returns a short path to a folder. The path works while the returned descriptor is open.
pub fn short_path(folder: &Path) -> io::Result<(PathBuf, OwnedFd)> {
    let handle = open_handle(folder)?;
    let path = PathBuf::from(descriptor_path(&handle));
    Ok((path, handle))
}
