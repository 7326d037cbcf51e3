//! Access to the memory, the descriptors and the working directory of the thread that made a call.

use std::os::fd::OwnedFd;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::linux::descriptors::{HANDLE_FLAGS, open_handle};
use crate::linux::procfs;
use crate::syscall::checked;

const MIN_PAGE_BYTES: u64 = 4096;

/// The thread that is waiting for the keeper's answer.
///
/// The methods that open a file return a handle. They take the arguments of an `…at` call: `folder`
/// is one of the caller's descriptors or AT_FDCWD, and `flags` are `AT_` flags.
pub(super) struct Caller {
    thread: Pid,
}

impl Caller {
    pub(super) fn new(thread_id: u32) -> Result<Self> {
        let thread = i32::try_from(thread_id).ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
        Ok(Self { thread })
    }

    pub(super) fn thread(&self) -> Pid {
        self.thread
    }

    /// Opens the file whose path is at `address` in the caller's memory.
    pub(super) fn open_path_at(&self, folder: i32, address: u64, flags: i32) -> Result<OwnedFd> {
        let known_flags = libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW;
        if flags & !known_flags != 0 {
            return Err(Errno::INVAL);
        }
        self.open_path(folder, &self.read_path(address)?, flags)
    }

    /// Opens the file that `path` means to the caller.
    pub(super) fn open_path(&self, folder: i32, path: &[u8], flags: i32) -> Result<OwnedFd> {
        if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return self.open_descriptor(folder);
        }
        let follows_link = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let open_flags = if follows_link { HANDLE_FLAGS } else { HANDLE_FLAGS | OFlags::NOFOLLOW };
        // In the keeper, a link under `/proc/self` leads to the keeper's file and not the caller's.
        // The usual forms of such links are translated below, and any other form is refused.
        let resolve = ResolveFlags::NO_MAGICLINKS;

        if let Some((descriptor, rest)) = split_descriptor_link(path) {
            if rest.is_empty() && follows_link {
                return self.open_descriptor(descriptor);
            }
            if let Some(relative) = rest.strip_prefix(b"/") {
                let base = self.open_descriptor(descriptor)?;
                return openat2(base, relative, open_flags, Mode::empty(), resolve);
            }
        }
        if path.starts_with(b"/") {
            openat2(CWD, path, open_flags, Mode::empty(), resolve)
        } else {
            openat2(self.open_descriptor(folder)?, path, open_flags, Mode::empty(), resolve)
        }
    }

    /// Opens the file behind one of the caller's descriptors. AT_FDCWD opens the caller's working
    /// directory.
    pub(super) fn open_descriptor(&self, descriptor: i32) -> Result<OwnedFd> {
        let thread = self.thread.as_raw_pid();
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
            _ => format!("/proc/{thread}/fd/{descriptor}"),
        };
        match open_handle(link) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            result => result,
        }
    }

    /// Duplicates one of the caller's descriptors, for an object that cannot be opened again by a
    /// path, such as an inotify queue.
    pub(super) fn duplicate_descriptor(&self, descriptor: i32) -> Result<OwnedFd> {
        let process = procfs::process_of(self.thread).ok_or(Errno::SRCH)?;
        let pidfd = pidfd_open(process, PidfdFlags::empty())?;
        pidfd_getfd(pidfd, descriptor, PidfdGetfdFlags::empty())
    }

    pub(super) fn read_integers<const N: usize>(&self, address: u64) -> Result<[i64; N]> {
        let mut bytes = [[0; 8]; N];
        self.read_exact(address, bytes.as_flattened_mut())?;
        Ok(bytes.map(i64::from_ne_bytes))
    }

    /// Reads a C string, and returns the string without its terminating zero.
    pub(super) fn read_path(&self, address: u64) -> Result<Vec<u8>> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            // Each read stops at the end of a page, since the next page may be unmapped.
            let bytes_read = path.len();
            let next_address = address.wrapping_add(bytes_read as u64);
            let bytes_left_in_page = MIN_PAGE_BYTES - next_address % MIN_PAGE_BYTES;
            path.resize(bytes_read + bytes_left_in_page as usize, 0);
            self.read_exact(next_address, &mut path[bytes_read..])?;
            if let Some(end) = path.iter().position(|byte| *byte == 0) {
                path.truncate(end);
                return Ok(path);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    pub(super) fn read_exact(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let target = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let source = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        let thread = self.thread.as_raw_pid();
        // SAFETY: the kernel writes at most `buffer.len()` bytes to `buffer`. `address` belongs to
        // the other process, and the kernel checks that address.
        let result = unsafe { libc::process_vm_readv(thread, &target, 1, &source, 1, 0) };
        match checked(result as i64) {
            Ok(length) if length as usize == buffer.len() => Ok(()),
            Ok(_) => Err(Errno::FAULT),
            Err(error) => Err(Errno::from_io_error(&error).unwrap_or(Errno::PERM)),
        }
    }
}

/// Splits a path such as `/proc/self/fd/7/name` into the descriptor and the rest, here 7 and
/// `/name`. The C library uses such paths to change a mode without following links.
fn split_descriptor_link(path: &[u8]) -> Option<(i32, &[u8])> {
    const PREFIXES: [&[u8]; 3] = [b"/proc/self/fd/", b"/proc/thread-self/fd/", b"/dev/fd/"];
    let after_prefix = PREFIXES.iter().find_map(|prefix| path.strip_prefix(*prefix))?;
    let digit_count = after_prefix.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = after_prefix.split_at(digit_count);
    let descriptor = str::from_utf8(digits).ok()?.parse().ok()?;
    Some((descriptor, rest))
}
