//! Answers the calls that the filter hands to the keeper.
//!
//! A call whose arguments are in memory is never let through after a check, since another
//! thread could change them. The keeper copies them, opens the file once, checks that
//! descriptor and performs the call on it.

mod caller;
mod request;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{io, mem};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, inotify};
use rustix::io::{Errno, Result};

use self::caller::Caller;
use self::request::{Change, Request};
use super::{checked, descriptor_path, real_path, tree};
use crate::{Access, Confinement, is_always_readable};

pub(super) struct Supervisor<'a> {
    listener: OwnedFd,
    confinement: &'a Confinement,
}

enum Answer {
    /// The keeper performed the call, with this result.
    Done(i64),
    /// The call may go ahead: all that was checked is in registers, or Landlock checks it.
    Proceed,
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(listener: OwnedFd, confinement: &'a Confinement) -> Self {
        Self { listener, confinement }
    }

    pub(super) fn answer_one(&self) {
        // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`.
        if unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.is_err() {
            return;
        }
        let mut response = libc::seccomp_notif_resp { id: notice.id, val: 0, error: 0, flags: 0 };
        match self.decide(&notice) {
            Ok(Answer::Done(value)) => response.val = value,
            Ok(Answer::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails if the caller has died.
        let _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    fn decide(&self, notice: &libc::seccomp_notif) -> Result<Answer> {
        let caller = Caller::new(notice.pid)?;
        let request = Request::read(&caller, notice.data.nr.into(), notice.data.args)?;
        // Had the caller died, its id could by now belong to a process outside the sandbox.
        // SAFETY: this request reads one `u64`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { notice.id }) }
            .map_err(|_| Errno::SRCH)?;

        match request {
            Request::Change(file, change) => {
                self.require(&file, Access::Write)?;
                perform(&file, change).map(|()| Answer::Done(0))
            }
            Request::Watch { queue, file, events } => {
                self.require(&file, Access::Read)?;
                let watch = inotify::add_watch(queue, descriptor_path(&file), events)?;
                Ok(Answer::Done(watch.into()))
            }
            Request::List(folder) => match folder.and_then(|folder| self.open_to_list(&folder)) {
                Some(listable) => self.hand_over(notice.id, &listable).map(Answer::Done),
                None => Ok(Answer::Proceed),
            },
            Request::ActOnTask(task) => proceed_if_inside(tree::contains(task)),
            Request::ActOnGroup(group) => proceed_if_inside(tree::contains_group(group)),
        }
    }

    /// A split folder itself, or the mirror of a closed folder on the way to a grant.
    fn open_to_list(&self, folder: &OwnedFd) -> Option<OwnedFd> {
        let (path, Confinement { grants, outline, .. }) =
            (real_path(folder).ok()?, self.confinement);
        let shown = if grants.iter().any(|grant| grant.splits(&path)) {
            descriptor_path(folder).into()
        } else if self.require(folder, Access::Read).is_err() {
            Path::new(outline.as_ref()?).join(path.strip_prefix("/").ok()?)
        } else {
            return None;
        };
        rustix::fs::open(shown, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
    }

    /// Gives the caller a copy of a descriptor, and returns its number there.
    fn hand_over(&self, id: u64, file: &OwnedFd) -> Result<i64> {
        let (srcfd, newfd_flags) = (file.as_raw_fd().cast_unsigned(), libc::O_CLOEXEC as u32);
        let mut request = libc::seccomp_notif_addfd { id, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
            .map_err(|_| Errno::MFILE)
    }

    fn require(&self, file: &OwnedFd, access: Access) -> Result<()> {
        let path = real_path(file).map_err(|_| Errno::PERM)?;
        let Confinement { grants, system_except, .. } = self.confinement;
        let granted = grants.iter().any(|grant| {
            (access == Access::Read || grant.access == Access::Write)
                && grant.covers(&path)
                && !grant.splits(&path)
        });
        let system = || {
            is_always_readable(&path)
                && !system_except.iter().any(|e| e.covers(&path) || e.path().starts_with(&path))
        };
        match access {
            _ if granted => Ok(()),
            Access::Read if system() => Ok(()),
            Access::Read => Err(Errno::ACCESS),
            Access::Write => Err(Errno::PERM),
        }
    }

    /// # Safety
    ///
    /// `T` must be the type that the kernel reads or writes for `request`.
    unsafe fn control<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<i64> {
        // SAFETY: `value` is exclusive and, by the caller's promise, of the right size.
        checked(unsafe {
            libc::ioctl(self.listener.as_raw_fd(), request, std::ptr::from_mut(value))
        })
    }
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

fn proceed_if_inside(inside: Option<bool>) -> Result<Answer> {
    match inside {
        Some(true) => Ok(Answer::Proceed),
        Some(false) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

fn perform(file: &OwnedFd, change: Change) -> Result<()> {
    let present = rustix::fs::fstat(file)?.st_mode;
    let kind = FileType::from_raw_mode(present);
    // A folder inherits setgid from a shared one, and `chmod u+w` hands that bit back.
    let inherited = if kind == FileType::Directory {
        Mode::from_raw_mode(present) & Mode::SGID
    } else {
        Mode::empty()
    };
    match change {
        Change::Mode(mode) if (mode - inherited).intersects(Mode::SUID | Mode::SGID) => {
            Err(Errno::PERM)
        }
        Change::Mode(_) if kind == FileType::Symlink => Err(Errno::OPNOTSUPP),
        Change::Mode(mode) => rustix::fs::chmod(descriptor_path(file), mode),
        Change::Owner(user, group) => {
            rustix::fs::chownat(file, "", user, group, AtFlags::EMPTY_PATH)
        }
        Change::Times(times) => rustix::fs::utimensat(file, "", &times, AtFlags::EMPTY_PATH),
        Change::Length(_) if kind == FileType::Directory => Err(Errno::ISDIR),
        Change::Length(_) if kind != FileType::RegularFile => Err(Errno::INVAL),
        Change::Length(length) => {
            let flags = OFlags::WRONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
            let writable = rustix::fs::open(descriptor_path(file), flags, Mode::empty())?;
            rustix::fs::ftruncate(writable, length)
        }
    }
}
