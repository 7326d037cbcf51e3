//! Functions that other crates need, and that only Linux can provide.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{ptr, slice};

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

/// Unmaps the pages of this program's code and constants, which the next use maps again from the
/// page cache. The kernel maps many pages around each one that is used, and a start uses some
/// everywhere.
pub fn release_mapped_code() {
    /// Returns 1 to stop after the first object, which is the program itself.
    unsafe extern "C" fn release(
        object: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: The loader passes a valid description, whose headers stay mapped.
        let (base, headers) = unsafe {
            let object = &*object;
            (object.dlpi_addr, slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()))
        };
        // SAFETY: This only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        for header in headers {
            let start = (base + header.p_vaddr) as usize;
            // Only whole pages, since a segment may share its first and last with a writable one.
            let pages =
                start.next_multiple_of(page)..(start + header.p_memsz as usize) / page * page;
            if header.p_type == libc::PT_LOAD
                && header.p_flags & libc::PF_W == 0
                && !pages.is_empty()
            {
                // SAFETY: A read-only segment holds only what the file does, so it reads the same afterwards.
                unsafe {
                    libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_DONTNEED)
                };
            }
        }
        1
    }
    // SAFETY: The callback has the signature that the loader expects, and takes no data.
    unsafe { libc::dl_iterate_phdr(Some(release), ptr::null_mut()) };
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
