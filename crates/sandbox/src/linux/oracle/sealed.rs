//! Copies of files in memory, sealed so that nobody can change them.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{MemfdFlags, Mode, SealFlags, fchmod, fcntl_add_seals, memfd_create};

use crate::linux::descriptors::descriptor_path;

/// Returns a copy that is open for reading only. No other process has the copy open, so an oracle
/// cannot send a message through the copy's offset, locks or times.
pub(super) fn read_only_copy(bytes: &[u8]) -> io::Result<OwnedFd> {
    let copy = sealed_copy(bytes, MemfdFlags::NOEXEC_SEAL)?;
    let read_only = File::open(descriptor_path(&copy))?;
    Ok(read_only.into())
}

/// Returns a copy that can be executed and not read. A process whose executable is unreadable
/// cannot be dumped, nor traced by the account's other processes.
pub(super) fn executable_copy(bytes: &[u8]) -> io::Result<OwnedFd> {
    let copy = sealed_copy(bytes, MemfdFlags::EXEC)?;
    fchmod(&copy, Mode::from_raw_mode(0o111))?;
    Ok(copy.into())
}

fn sealed_copy(bytes: &[u8], execution_flag: MemfdFlags) -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let created = match memfd_create("oracle", flags | execution_flag) {
        Ok(created) => created,
        // Before Linux 6.3 the kernel rejects `execution_flag`, and every such file is executable.
        Err(_) => memfd_create("oracle", flags)?,
    };
    let mut copy = File::from(created);
    copy.write_all(bytes)?;
    let seals = SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL;
    fcntl_add_seals(&copy, seals)?;
    Ok(copy)
}
