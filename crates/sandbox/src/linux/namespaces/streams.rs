//! The descriptors that the program inherits: its standard streams and its executable.
//!
//! They were opened on the host's mounts, which are writable. Through them, the program could
//! change the mode and the times of a file that is read-only everywhere else in the tree.

use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;

use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fstat, makedev, open};
use rustix::process::geteuid;

use super::mount;
use crate::Access;
use crate::linux::descriptors::{descriptor_path, file_type, real_path};

const STREAM_COUNT: usize = 3;
/// The new `/dev/pts` hides the user's terminal, which gets this name instead.
const CONSOLE: &str = "/dev/console";

/// Returns whether a stream is a file or a folder that is open only for reading. Such a stream
/// shares its position with the user's shell, and so cannot be opened again.
pub(super) fn has_file_to_read(descriptors: &[OwnedFd]) -> bool {
    descriptors.iter().take(STREAM_COUNT).any(|stream| {
        matches!(file_type(stream), Ok(FileType::RegularFile | FileType::Directory))
            && fcntl_getfl(stream).is_ok_and(|flags| flags & OFlags::ACCMODE == OFlags::RDONLY)
    })
}

/// Replaces the executable, and each device that the user owns, with the same file on a read-only
/// mount. A device can still be written there.
pub(super) fn reopen_on_read_only_mounts(descriptors: &mut [OwnedFd]) -> io::Result<()> {
    for (index, descriptor) in descriptors.iter_mut().enumerate() {
        let status = fstat(&descriptor)?;
        let is_device = FileType::from_raw_mode(status.st_mode) == FileType::CharacterDevice;
        // Opening `/dev/tty` or `/dev/ptmx` again would give another terminal.
        let is_alias = [makedev(5, 0), makedev(5, 2)].contains(&status.st_rdev);
        let is_executable = index >= STREAM_COUNT;
        if status.st_uid == geteuid().as_raw() && (is_executable || is_device && !is_alias) {
            *descriptor = reopen(descriptor)?;
        }
    }
    Ok(())
}

fn reopen(descriptor: &OwnedFd) -> io::Result<OwnedFd> {
    let read_only = mount::copy_tree(&real_path(descriptor)?, Access::Read)?;
    let (before, after) = (fstat(descriptor)?, fstat(&read_only)?);
    if (before.st_dev, before.st_ino) != (after.st_dev, after.st_ino) {
        return Err(io::ErrorKind::NotFound.into());
    }
    let kept_flags = fcntl_getfl(descriptor)? & (OFlags::ACCMODE | OFlags::NONBLOCK);
    let flags = kept_flags | OFlags::NOCTTY | OFlags::CLOEXEC;
    let reopened = open(descriptor_path(&read_only), flags, Mode::empty())?;
    if reopened.is_terminal() {
        // Without that name the terminal works all the same.
        let _ = mount::attach(&read_only, CONSOLE.as_ref());
    }
    Ok(reopened)
}
