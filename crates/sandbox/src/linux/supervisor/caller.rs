//! The thread that is waiting for an answer: its memory, descriptors and working directory.

use std::os::fd::OwnedFd;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, open, openat2};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::linux::opened::HANDLE;
use crate::linux::{checked, tree};

const SMALLEST_PAGE: u64 = 4096;

pub(super) struct Caller(Pid);

impl Caller {
    pub(super) fn new(thread: u32) -> Result<Self> {
        i32::try_from(thread).ok().and_then(Pid::from_raw).map(Self).ok_or(Errno::SRCH)
    }

    /// Opens the file that the caller means by the path at `address`, relative to `folder`.
    pub(super) fn open(&self, folder: i32, address: u64, flags: i32) -> Result<OwnedFd> {
        if flags & !(libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW) != 0 {
            return Err(Errno::INVAL);
        }
        self.open_path(folder, &self.read_path(address)?, flags)
    }

    pub(super) fn open_path(&self, folder: i32, path: &[u8], flags: i32) -> Result<OwnedFd> {
        if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return self.open_descriptor(folder);
        }
        let follow = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let open_flags = if follow { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
        // Here a link under `/proc/self` would mean the keeper's file, not the caller's.
        let resolve = ResolveFlags::NO_MAGICLINKS;
        match own_descriptor(path) {
            Some((descriptor, b"")) if follow => self.open_descriptor(descriptor),
            Some((descriptor, [b'/', rest @ ..])) => {
                openat2(self.open_descriptor(descriptor)?, rest, open_flags, Mode::empty(), resolve)
            }
            _ if path.starts_with(b"/") => openat2(CWD, path, open_flags, Mode::empty(), resolve),
            _ => openat2(self.open_descriptor(folder)?, path, open_flags, Mode::empty(), resolve),
        }
    }

    /// Opens the file behind one of the caller's descriptors, or its working directory.
    pub(super) fn open_descriptor(&self, descriptor: i32) -> Result<OwnedFd> {
        let thread = self.0.as_raw_pid();
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
            _ => format!("/proc/{thread}/fd/{descriptor}"),
        };
        open(link, HANDLE, Mode::empty())
            .map_err(|e| if e == Errno::NOENT { Errno::BADF } else { e })
    }

    /// The same open file as the caller's descriptor, where a path to it would not do.
    pub(super) fn share_descriptor(&self, descriptor: i32) -> Result<OwnedFd> {
        let process = tree::process_of(self.0).ok_or(Errno::SRCH)?;
        pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, descriptor, PidfdGetfdFlags::empty())
    }

    pub(super) fn read_numbers<const N: usize>(&self, address: u64) -> Result<[i64; N]> {
        let mut numbers = [[0; 8]; N];
        self.read(address, numbers.as_flattened_mut())?;
        Ok(numbers.map(i64::from_ne_bytes))
    }

    pub(super) fn read_path(&self, address: u64) -> Result<Vec<u8>> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            // The next page may be unmapped, so no read crosses into it.
            let (start, at) = (path.len(), address.wrapping_add(path.len() as u64));
            path.resize(start + (SMALLEST_PAGE - at % SMALLEST_PAGE) as usize, 0);
            self.read(at, &mut path[start..])?;
            if let Some(end) = path.iter().position(|byte| *byte == 0) {
                path.truncate(end);
                return Ok(path);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    pub(super) fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
        // SAFETY: the kernel writes at most `into.len()` bytes to `into`, and checks the remote
        // address itself.
        let read = unsafe { libc::process_vm_readv(self.0.as_raw_pid(), &local, 1, &remote, 1, 0) };
        match checked(read as i64) {
            Ok(read) if read as usize == into.len() => Ok(()),
            Ok(_) => Err(Errno::FAULT),
            Err(error) => Err(Errno::from_io_error(&error).unwrap_or(Errno::PERM)),
        }
    }
}

/// Splits `/proc/self/fd/N…`, through which the C library changes modes without following links.
fn own_descriptor(path: &[u8]) -> Option<(i32, &[u8])> {
    let prefixes = [&b"/proc/self/fd/"[..], b"/proc/thread-self/fd/", b"/dev/fd/"];
    let rest = prefixes.iter().find_map(|prefix| path.strip_prefix(*prefix))?;
    let (number, rest) = rest.split_at(rest.iter().take_while(|c| c.is_ascii_digit()).count());
    Some((str::from_utf8(number).ok()?.parse().ok()?, rest))
}
