//! The descriptor on which the filter hands over calls.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, mem};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result, retry_on_intr};

use crate::linux::checked;

pub(in crate::linux) struct Listener {
    descriptor: OwnedFd,
    /// A call that was received while the program's start was awaited.
    early: Option<libc::seccomp_notif>,
}

pub(super) enum Answer {
    /// The keeper performed the call, with this result.
    Done(i64),
    /// The call may go ahead: all that was checked is in registers, or Landlock checks it.
    Proceed,
}

impl Listener {
    pub(in crate::linux) fn new(descriptor: OwnedFd) -> Self {
        const SET_FLAGS: libc::Ioctl = 0x4008_2104;
        const SYNC_WAKE_UP: u64 = 1;
        // From Linux 6.6 the caller and the keeper can take turns on one CPU, which is faster.
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
        Self { descriptor, early: None }
    }

    /// An observed child's own `execve` comes here too. `child` is readable once that is over,
    /// but `bwrap` may hold it open until after the program's first call.
    pub(in crate::linux) fn let_execute(&mut self, child: BorrowedFd<'_>) {
        let mut awaited = [PollFd::new(&child, PollFlags::IN), PollFd::new(self, PollFlags::IN)];
        if retry_on_intr(|| poll(&mut awaited, None)).is_ok()
            && awaited[0].revents().is_empty()
            && awaited[1].revents().contains(PollFlags::IN)
            && let Some(notice) = self.receive()
        {
            if libc::c_long::from(notice.data.nr) == libc::SYS_execve {
                self.answer(notice.id, Ok(Answer::Proceed));
            } else {
                self.early = Some(notice);
            }
        }
    }

    pub(super) fn take_early(&mut self) -> Option<libc::seccomp_notif> {
        self.early.take()
    }

    pub(super) fn receive(&self) -> Option<libc::seccomp_notif> {
        // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.ok().map(|_| notice)
    }

    pub(super) fn answer(&self, id: u64, answer: Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Done(value)) => response.val = value,
            Ok(Answer::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails if the caller has died.
        let _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Had the caller died, its id could by now belong to a process outside the sandbox.
    pub(super) fn confirm(&self, mut id: u64) -> Result<()> {
        // SAFETY: this request reads one `u64`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }
            .map(drop)
            .map_err(|_| Errno::SRCH)
    }

    /// Gives the caller a copy of a descriptor, as the result of its call.
    pub(super) fn hand_over(
        &self,
        id: u64,
        file: &OwnedFd,
        closes_on_exec: bool,
    ) -> Result<Answer> {
        let srcfd = file.as_raw_fd().cast_unsigned();
        let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let mut request = libc::seccomp_notif_addfd { id, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
            .map(Answer::Done)
            .map_err(|_| Errno::MFILE)
    }

    /// # Safety
    ///
    /// `T` must be the type that the kernel reads or writes for `request`.
    unsafe fn control<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<i64> {
        // SAFETY: `value` is exclusive and, by the caller's promise, of the right size.
        checked(unsafe {
            libc::ioctl(self.descriptor.as_raw_fd(), request, std::ptr::from_mut(value))
        })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}
