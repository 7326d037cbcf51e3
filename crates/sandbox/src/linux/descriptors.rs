//! Small operations on file descriptors.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, fstat, open, openat2};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use crate::syscall::checked;

/// The flags that open a *handle*: a descriptor that identifies a file, and can neither read nor
/// write the file.
pub(super) const HANDLE_FLAGS: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

pub(super) fn open_handle(path: impl AsRef<Path>) -> rustix::io::Result<OwnedFd> {
    open(path.as_ref(), HANDLE_FLAGS, Mode::empty())
}

/// Opens a handle of a real path, and fails if a link lies on the way. If the path itself is a
/// link, the handle is of that link.
pub(super) fn open_without_links(folder: impl AsFd, path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = HANDLE_FLAGS | OFlags::NOFOLLOW;
    openat2(folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// Returns a path that opens exactly the file behind a descriptor of this process.
pub(super) fn descriptor_path(descriptor: impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

/// Asks the kernel where the file behind a descriptor is now.
pub(super) fn real_path(descriptor: impl AsFd) -> io::Result<PathBuf> {
    fs::read_link(descriptor_path(&descriptor))
}

pub(super) fn file_type(descriptor: impl AsFd) -> rustix::io::Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(descriptor)?.st_mode))
}

/// Returns whether this system lets a process copy a descriptor of its child.
pub(crate) fn can_copy_from_child() -> bool {
    // From level 2, Yama lets no ordinary process look into another.
    let yama_level = fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if matches!(yama_level.first(), Some(b'2' | b'3')) {
        return false;
    }
    let Ok(this_process) = pidfd_open(getpid(), PidfdFlags::empty()) else { return false };
    pidfd_getfd(&this_process, this_process.as_raw_fd(), PidfdGetfdFlags::empty()).is_ok()
}

/// Closes every descriptor from `first` to `last`, inclusive.
///
/// # Safety
///
/// No value that owns one of these descriptors may be used or dropped afterwards.
pub(super) unsafe fn close_range(first: u32, last: u32) -> io::Result<()> {
    // SAFETY: the call takes no pointer, and the caller has given up the descriptors.
    checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) })?;
    Ok(())
}
