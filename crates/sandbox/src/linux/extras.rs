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

/// Gives the heap's free pages back to the system. glibc keeps those that lie below one in use.
pub fn release_free_memory() {
    // SAFETY: This takes the allocator's own locks, and touches only memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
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
