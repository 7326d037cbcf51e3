//! The changes to a file that the keeper makes on the program's behalf.

use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, Timestamps, Uid};
use rustix::io::{Errno, Result};

use crate::linux::descriptors::descriptor_path;

pub(super) enum Change {
    Mode(Mode),
    /// A new user and group, where `None` keeps the present id.
    Ownership(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
}

impl Change {
    /// Makes the change to the file behind a handle. The caller has checked the file's path.
    pub(super) fn apply_to(self, file: &OwnedFd) -> Result<()> {
        let raw_mode = rustix::fs::fstat(file)?.st_mode;
        let file_type = FileType::from_raw_mode(raw_mode);
        match self {
            Self::Mode(mode) => set_mode(file, file_type, Mode::from_raw_mode(raw_mode), mode),
            Self::Ownership(user, group) => {
                rustix::fs::chownat(file, "", user, group, AtFlags::EMPTY_PATH)
            }
            Self::Times(times) => rustix::fs::utimensat(file, "", &times, AtFlags::EMPTY_PATH),
            Self::Length(length) => set_length(file, file_type, length),
        }
    }
}

fn set_mode(file: &OwnedFd, file_type: FileType, present_mode: Mode, new_mode: Mode) -> Result<()> {
    let mut forbidden = Mode::SUID | Mode::SGID;
    // A folder inherits setgid from a shared parent, and `chmod u+w` passes that bit in again.
    if file_type == FileType::Directory && present_mode.contains(Mode::SGID) {
        forbidden.remove(Mode::SGID);
    }
    if new_mode.intersects(forbidden) {
        return Err(Errno::PERM);
    }
    if file_type == FileType::Symlink {
        return Err(Errno::OPNOTSUPP);
    }
    rustix::fs::chmod(descriptor_path(file), new_mode)
}

fn set_length(file: &OwnedFd, file_type: FileType, length: u64) -> Result<()> {
    match file_type {
        FileType::RegularFile => {
            let flags = OFlags::WRONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
            let writable = rustix::fs::open(descriptor_path(file), flags, Mode::empty())?;
            rustix::fs::ftruncate(writable, length)
        }
        FileType::Directory => Err(Errno::ISDIR),
        _ => Err(Errno::INVAL),
    }
}
