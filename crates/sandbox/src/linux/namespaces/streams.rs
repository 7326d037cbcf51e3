//! The descriptors that the program inherits: its standard streams and its executable.
//!
//! They were opened on the host's mounts, which are writable. Through them, the program could
//! change the mode and the times of a file that is read-only everywhere else in the tree.

use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;

use rustix::fs::{CWD, FileType, Mode, OFlags, fcntl_getfl, fstat, makedev, open};
use rustix::process::geteuid;

use super::mount;
use crate::Access;
use crate::linux::descriptors::{descriptor_path, file_type, open_without_links, real_path};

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

/// Replaces each device that the user owns with the same device on a read-only mount, where it can
/// still be written.
pub(super) fn reopen_devices(descriptors: &mut [OwnedFd]) -> io::Result<()> {
    for stream in descriptors.iter_mut().take(STREAM_COUNT) {
        let status = fstat(&stream)?;
        let is_device = FileType::from_raw_mode(status.st_mode) == FileType::CharacterDevice;
        // Opening `/dev/tty` or `/dev/ptmx` again would give another terminal.
        let is_alias = [makedev(5, 0), makedev(5, 2)].contains(&status.st_rdev);
        if status.st_uid == geteuid().as_raw() && is_device && !is_alias {
            let read_only = mount::copy_tree(&real_path(&stream)?, Access::Read)?;
            *stream = reopen(stream, &read_only)?;
            if stream.is_terminal() {
                // Without that name the terminal works all the same.
                let _ = mount::attach(&read_only, CONSOLE.as_ref());
            }
        }
    }
    Ok(())
}

/// Replaces the executable with the same file on the tree's mounts, which must be in place.
pub(super) fn reopen_executable(descriptors: &mut [OwnedFd]) -> io::Result<()> {
    if let Some(executable) = descriptors.get_mut(STREAM_COUNT) {
        *executable = reopen(executable, &open_without_links(CWD, &real_path(&executable)?)?)?;
    }
    Ok(())
}

/// Opens `handle` as `original` is open. Fails unless the two are the same file.
fn reopen(original: &OwnedFd, handle: &OwnedFd) -> io::Result<OwnedFd> {
    let (before, after) = (fstat(original)?, fstat(handle)?);
    if (before.st_dev, before.st_ino) != (after.st_dev, after.st_ino) {
        return Err(io::ErrorKind::NotFound.into());
    }
    let kept_flags = fcntl_getfl(original)? & (OFlags::ACCMODE | OFlags::NONBLOCK);
    let flags = kept_flags | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(open(descriptor_path(handle), flags, Mode::empty())?)
}
