//! What other crates need that only Linux has.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::opened::HANDLE;

/// Makes a pipe hold more, if it can.
pub fn widen_pipe(pipe: impl AsFd, bytes: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, bytes);
}

/// Keeps this process's memory from core files, and from the account's other processes.
pub fn forbid_dumps() -> io::Result<()> {
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Opens a file to read, by no `..` or link that leads out of `root`.
pub fn open_beneath(root: &Path, inside: &Path) -> rustix::io::Result<OwnedFd> {
    let root = open(root, HANDLE | OFlags::DIRECTORY, Mode::empty())?;
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    openat2(root, inside, flags, Mode::empty(), ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS)
}

/// A short path to a folder, which holds while the descriptor is open.
pub fn short_path(folder: &Path) -> io::Result<(PathBuf, OwnedFd)> {
    let folder = open(folder, HANDLE, Mode::empty())?;
    Ok((super::descriptor_path(&folder).into(), folder))
}
