//! Decodes a system call's registers into what it asks for.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::fs::inotify::WatchFlags;
use rustix::fs::{Gid, Mode, Timespec, Timestamps, UTIME_NOW, Uid};
use rustix::io::{Errno, Result};
use rustix::net::AddressFamily;
use rustix::process::Pid;

use super::caller::Caller;
use super::observer::Use;
use super::sockets;
use crate::Confinement;
use crate::linux::seccomp::SYS_FCHMODAT2;

pub(super) enum Request {
    Change(OwnedFd, Change),
    Watch {
        queue: OwnedFd,
        file: OwnedFd,
        events: WatchFlags,
    },
    UsePaths {
        uses: Vec<Use>,
        /// The folder that it opens, if it may need help to list one.
        listed: Option<OwnedFd>,
    },
    Socket {
        family: AddressFamily,
        /// With its flags.
        kind: i32,
    },
    Connect {
        inode: u64,
        to: SocketAddr,
    },
    ActOnTask(Pid),
    ActOnGroup(Pid),
}

pub(super) enum Change {
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
}

impl Request {
    pub(super) fn read(
        caller: &Caller,
        confinement: &Confinement,
        call: c_long,
        arguments: [u64; 6],
    ) -> Result<Self> {
        let int = |index: usize| arguments[index] as i32;
        let by_path = |flags: i32| caller.open(AT_FDCWD, arguments[0], flags);
        let by_folder = |flags: i32| caller.open(int(0), arguments[1], flags);
        let by_descriptor = || match int(0) {
            ..0 => Err(Errno::BADF),
            descriptor => caller.open_descriptor(descriptor),
        };
        let by_either = |flags| if arguments[1] == 0 { by_descriptor() } else { by_folder(flags) };
        let mode = |index: usize| Change::Mode(Mode::from_bits_truncate(int(index) as u32));
        let owner = |index: usize| {
            let given = |index| Some(int(index) as u32).filter(|id| *id != u32::MAX);
            Change::Owner(given(index).map(Uid::from_raw), given(index + 1).map(Gid::from_raw))
        };
        let times = |index: usize, unit| read_times(caller, arguments[index], unit);

        if let Some(uses) = Use::all_of(call, arguments) {
            let telling = libc::O_ACCMODE | libc::O_CREAT | libc::O_PATH | libc::O_TMPFILE;
            let lists = call == libc::SYS_openat && int(2) & telling == libc::O_DIRECTORY;
            let flags = if int(2) & libc::O_NOFOLLOW == 0 { 0 } else { AT_SYMLINK_NOFOLLOW };
            let listed = (lists && confinement.needs_help_listing()).then(|| by_folder(flags).ok());
            return Ok(Self::UsePaths { uses, listed: listed.flatten() });
        }
        let (file, change) = match call {
            libc::SYS_fchmod => (by_descriptor()?, mode(1)),
            libc::SYS_fchmodat => (by_folder(0)?, mode(2)),
            SYS_FCHMODAT2 => (by_folder(int(3))?, mode(2)),
            libc::SYS_fchown => (by_descriptor()?, owner(1)),
            libc::SYS_fchownat => (by_folder(int(4))?, owner(2)),
            libc::SYS_utimensat => (by_either(int(3))?, times(2, Some(1))?),
            libc::SYS_truncate => (by_path(0)?, Change::Length(arguments[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => (by_path(0)?, mode(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => (by_path(0)?, owner(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => (by_path(AT_SYMLINK_NOFOLLOW)?, owner(1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utime => (by_path(0)?, times(1, None)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utimes => (by_path(0)?, times(1, Some(1000))?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_futimesat => (by_either(0)?, times(2, Some(1000))?),
            libc::SYS_socket => {
                return Ok(Self::Socket {
                    family: AddressFamily::from_raw(int(0) as _),
                    kind: int(1),
                });
            }
            libc::SYS_connect => {
                let mut bytes = vec![0; size_of::<libc::sockaddr_in6>().min(int(2) as usize)];
                caller.read(arguments[1], &mut bytes)?;
                let to = sockets::address(&bytes).ok_or(Errno::AFNOSUPPORT)?;
                return Ok(Self::Connect {
                    inode: rustix::fs::fstat(by_descriptor()?)?.st_ino,
                    to,
                });
            }
            libc::SYS_inotify_add_watch => return Self::watch(caller, arguments),
            libc::SYS_kill if int(0) < -1 => {
                return Ok(Self::ActOnGroup(pid(int(0).wrapping_neg())?));
            }
            libc::SYS_setpriority | libc::SYS_ioprio_set => {
                return Ok(Self::ActOnTask(pid(int(1))?));
            }
            // Every other call that the filter hands over names a task first.
            _ => return Ok(Self::ActOnTask(pid(int(0))?)),
        };
        Ok(Self::Change(file, change))
    }

    fn watch(caller: &Caller, [queue, path, events, ..]: [u64; 6]) -> Result<Self> {
        let events = WatchFlags::from_bits_retain(events as u32);
        let flags = if events.contains(WatchFlags::DONT_FOLLOW) { AT_SYMLINK_NOFOLLOW } else { 0 };
        Ok(Self::Watch {
            queue: caller.share_descriptor(queue as i32)?,
            file: caller.open(AT_FDCWD, path, flags)?,
            events: events - WatchFlags::DONT_FOLLOW,
        })
    }
}

fn pid(raw: i32) -> Result<Pid> {
    Pid::from_raw(raw.max(0)).ok_or(Errno::PERM)
}

/// `unit` is the nanoseconds in the fraction that follows each count of seconds, if one does.
fn read_times(caller: &Caller, address: u64, unit: Option<i64>) -> Result<Change> {
    let [access, access_fraction, modified, modified_fraction] = match (address, unit) {
        (0, _) => [0, UTIME_NOW, 0, UTIME_NOW],
        (_, None) => caller.read_numbers(address).map(|[one, other]| [one, 0, other, 0])?,
        (_, Some(unit)) => {
            let [one, a, other, b] = caller.read_numbers(address)?;
            [one, a.saturating_mul(unit), other, b.saturating_mul(unit)]
        }
    };
    Ok(Change::Times(Timestamps {
        last_access: Timespec { tv_sec: access, tv_nsec: access_fraction },
        last_modification: Timespec { tv_sec: modified, tv_nsec: modified_fraction },
    }))
}
