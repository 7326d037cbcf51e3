//! Decodes the arguments of a system call into a request.

use std::os::fd::OwnedFd;

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::fs::inotify::WatchFlags;
use rustix::fs::{Gid, Mode, Timespec, Timestamps, UTIME_NOW, Uid};
use rustix::io::{Errno, Result};
use rustix::net::AddressFamily;
use rustix::process::Pid;

use super::caller::Caller;
use super::change::Change;
use super::path_use::PathUse;
use super::sockets::Address;
use super::terminal;
use crate::linux::seccomp::SYS_FCHMODAT2;

/// What a call asks for. Every file has been opened already, as a handle.
pub(super) enum Request {
    Change {
        file: OwnedFd,
        change: Change,
    },
    Watch {
        queue: OwnedFd,
        file: OwnedFd,
        events: WatchFlags,
    },
    /// A call on paths, which Landlock checks.
    UsePaths(Vec<PathUse>),
    /// Opening the other end of a pseudo-terminal.
    OpenTerminal {
        terminal: OwnedFd,
        flags: i32,
    },
    Socket {
        family: AddressFamily,
        type_and_flags: i32,
    },
    Connect {
        socket: i32,
        address: Address,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
    /// A signal to a process or a thread, or a change of the task's scheduling or limits.
    ActOnTask(Pid),
    /// A signal to a process group.
    ActOnGroup(Pid),
}

/// How a call lays out the two times of a file, the access time and then the modification time.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86 has the older calls"))]
enum TimeFormat {
    Seconds,
    SecondsAndMicroseconds,
    SecondsAndNanoseconds,
}

/// A system call that is waiting for the keeper.
pub(super) struct Call<'a> {
    caller: &'a Caller,
    number: c_long,
    arguments: [u64; 6],
}

impl<'a> Call<'a> {
    pub(super) fn new(caller: &'a Caller, data: &libc::seccomp_data) -> Self {
        Self { caller, number: data.nr.into(), arguments: data.args }
    }

    pub(super) fn decode(&self) -> Result<Request> {
        if let Some(uses) = PathUse::in_call(self.number, self.arguments) {
            return Ok(Request::UsePaths(uses));
        }
        if let Some(request) = self.decode_change()? {
            return Ok(request);
        }
        match self.number {
            libc::SYS_socket => Ok(Request::Socket {
                family: AddressFamily::from_raw(self.int(0) as libc::sa_family_t),
                type_and_flags: self.int(1),
            }),
            libc::SYS_connect => self.decode_connect(),
            libc::SYS_listen => Ok(Request::Listen { socket: self.int(0), backlog: self.int(1) }),
            // The filter hands over only one request of `ioctl`.
            libc::SYS_ioctl => Ok(Request::OpenTerminal {
                terminal: terminal::open_peer(self.caller, self.int(0))?,
                flags: self.int(2),
            }),
            libc::SYS_inotify_add_watch => self.decode_watch(),
            // An id below -1 is the negated id of a process group.
            libc::SYS_kill if self.int(0) < -1 => {
                Ok(Request::ActOnGroup(positive_pid(self.int(0).wrapping_neg())?))
            }
            libc::SYS_setpriority | libc::SYS_ioprio_set => {
                Ok(Request::ActOnTask(positive_pid(self.int(1))?))
            }
            // Every other call that the filter hands over names a task in its first argument.
            _ => Ok(Request::ActOnTask(positive_pid(self.int(0))?)),
        }
    }

    /// Decodes a call that changes a file's mode, owner, times or length. Any other call is `None`.
    fn decode_change(&self) -> Result<Option<Request>> {
        let (file, change) = match self.number {
            libc::SYS_fchmod => (self.file_by_descriptor()?, self.mode(1)),
            libc::SYS_fchmodat => (self.file_by_folder_and_path(0)?, self.mode(2)),
            SYS_FCHMODAT2 => (self.file_by_folder_and_path(self.int(3))?, self.mode(2)),
            libc::SYS_fchown => (self.file_by_descriptor()?, self.ownership(1)),
            libc::SYS_fchownat => (self.file_by_folder_and_path(self.int(4))?, self.ownership(2)),
            libc::SYS_utimensat => (
                self.file_by_optional_path(self.int(3))?,
                self.times(2, TimeFormat::SecondsAndNanoseconds)?,
            ),
            libc::SYS_truncate => (self.file_by_path(0)?, Change::Length(self.arguments[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => (self.file_by_path(0)?, self.mode(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => (self.file_by_path(0)?, self.ownership(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => (self.file_by_path(AT_SYMLINK_NOFOLLOW)?, self.ownership(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utime => (self.file_by_path(0)?, self.times(1, TimeFormat::Seconds)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utimes => {
                (self.file_by_path(0)?, self.times(1, TimeFormat::SecondsAndMicroseconds)?)
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_futimesat => {
                (self.file_by_optional_path(0)?, self.times(2, TimeFormat::SecondsAndMicroseconds)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Request::Change { file, change }))
    }

    /// Decodes `connect(socket, address, length)`.
    fn decode_connect(&self) -> Result<Request> {
        let length = self.int(2) as usize;
        if length > Address::MAX_BYTES {
            return Err(Errno::INVAL);
        }
        let mut bytes = vec![0; length];
        self.caller.read_exact(self.arguments[1], &mut bytes)?;
        Ok(Request::Connect { socket: self.int(0), address: Address(bytes) })
    }

    /// Decodes `inotify_add_watch(queue, path, events)`.
    fn decode_watch(&self) -> Result<Request> {
        let events = WatchFlags::from_bits_retain(self.arguments[2] as u32);
        let flags = if events.contains(WatchFlags::DONT_FOLLOW) { AT_SYMLINK_NOFOLLOW } else { 0 };
        Ok(Request::Watch {
            queue: self.caller.duplicate_descriptor(self.int(0))?,
            file: self.caller.open_path_at(AT_FDCWD, self.arguments[1], flags)?,
            // The keeper adds the watch through the handle's link in `/proc`, which must be
            // followed.
            events: events - WatchFlags::DONT_FOLLOW,
        })
    }

    /// Returns an argument whose C type is `int`.
    fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// Opens the file of a call whose first argument is a descriptor.
    fn file_by_descriptor(&self) -> Result<OwnedFd> {
        let descriptor = self.int(0);
        if descriptor < 0 {
            return Err(Errno::BADF);
        }
        self.caller.open_descriptor(descriptor)
    }

    /// Opens the file of a call whose first argument is a path.
    fn file_by_path(&self, at_flags: i32) -> Result<OwnedFd> {
        self.caller.open_path_at(AT_FDCWD, self.arguments[0], at_flags)
    }

    /// Opens the file of a call whose first arguments are a folder's descriptor and a path.
    fn file_by_folder_and_path(&self, at_flags: i32) -> Result<OwnedFd> {
        self.caller.open_path_at(self.int(0), self.arguments[1], at_flags)
    }

    /// Opens the file of a call whose first arguments are a descriptor and a path that may be null.
    fn file_by_optional_path(&self, at_flags: i32) -> Result<OwnedFd> {
        if self.arguments[1] == 0 {
            self.file_by_descriptor()
        } else {
            self.file_by_folder_and_path(at_flags)
        }
    }

    fn mode(&self, index: usize) -> Change {
        Change::Mode(Mode::from_bits_truncate(self.arguments[index] as u32))
    }

    /// Reads a user id, and the group id in the next argument.
    fn ownership(&self, user_index: usize) -> Change {
        let user = self.optional_id(user_index).map(Uid::from_raw);
        let group = self.optional_id(user_index + 1).map(Gid::from_raw);
        Change::Ownership(user, group)
    }

    /// Reads a user id or a group id, where -1 asks for no change.
    fn optional_id(&self, index: usize) -> Option<u32> {
        match self.int(index) {
            -1 => None,
            id => Some(id.cast_unsigned()),
        }
    }

    /// Reads the times that an argument points to. A null pointer asks for the present time.
    fn times(&self, index: usize, format: TimeFormat) -> Result<Change> {
        let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
        let address = self.arguments[index];
        if address == 0 {
            let now = time(0, UTIME_NOW);
            return Ok(Change::Times(Timestamps { last_access: now, last_modification: now }));
        }
        let [last_access, last_modification] = match format {
            TimeFormat::Seconds => {
                let [accessed, modified] = self.caller.read_integers(address)?;
                [time(accessed, 0), time(modified, 0)]
            }
            TimeFormat::SecondsAndMicroseconds => {
                let [accessed, accessed_micros, modified, modified_micros] =
                    self.caller.read_integers(address)?;
                [
                    time(accessed, accessed_micros.saturating_mul(1000)),
                    time(modified, modified_micros.saturating_mul(1000)),
                ]
            }
            TimeFormat::SecondsAndNanoseconds => {
                let [accessed, accessed_nanos, modified, modified_nanos] =
                    self.caller.read_integers(address)?;
                [time(accessed, accessed_nanos), time(modified, modified_nanos)]
            }
        };
        Ok(Change::Times(Timestamps { last_access, last_modification }))
    }
}

/// Refuses an id that names no single task or group, such as the -1 that means every process.
fn positive_pid(id: i32) -> Result<Pid> {
    if id <= 0 {
        return Err(Errno::PERM);
    }
    Pid::from_raw(id).ok_or(Errno::PERM)
}
