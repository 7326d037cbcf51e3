//! The descriptor on which the filter hands calls to the keeper.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, mem};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::OFlags;
use rustix::io::{Errno, Result, fcntl_dupfd_cloexec, retry_on_intr};

use crate::syscall::checked;

pub(in crate::linux) struct Listener {
    descriptor: OwnedFd,
    /// A call that [`Self::allow_first_execve`] received and left for the supervisor.
    deferred: Option<libc::seccomp_notif>,
}

pub(super) enum Answer {
    /// The keeper has performed the call, which returns this value.
    Return(i64),
    /// The kernel performs the call. This answer is safe only if all that the keeper checked is in
    /// registers, or if Landlock checks the call.
    Proceed,
    /// Another thread is performing the call, and will answer it.
    Later,
}

impl Listener {
    pub(in crate::linux) fn new(descriptor: OwnedFd) -> Self {
        const SET_FLAGS: libc::Ioctl = 0x4008_2104;
        const SYNC_WAKE_UP: u64 = 1;
        // With this flag the caller and the keeper take turns on one CPU, which is faster. Before
        // Linux 6.6 the request fails, which does no harm.
        // SAFETY: this request takes its flags by value, and so reads no memory.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
        Self { descriptor, deferred: None }
    }

    /// Lets the child execute the program. An observed child's filter hands over every `execve`,
    /// including the `execve` that starts the program.
    ///
    /// `child_socket` becomes readable once the `execve` is over. `bwrap` may hold the socket open
    /// a little longer, so a call of the program can arrive first. Such a call is deferred.
    pub(in crate::linux) fn allow_first_execve(&mut self, child_socket: BorrowedFd<'_>) {
        let mut polled =
            [PollFd::new(&child_socket, PollFlags::IN), PollFd::new(self, PollFlags::IN)];
        if retry_on_intr(|| poll(&mut polled, None)).is_err() {
            return;
        }
        let [socket_events, listener_events] = polled.map(|entry| entry.revents());
        if !socket_events.is_empty() || !listener_events.contains(PollFlags::IN) {
            return;
        }
        let Some(notification) = self.receive() else { return };
        if libc::c_long::from(notification.data.nr) == libc::SYS_execve {
            self.answer(notification.id, Ok(Answer::Proceed));
        } else {
            self.deferred = Some(notification);
        }
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        Ok(Self { descriptor: fcntl_dupfd_cloexec(&self.descriptor, 0)?, deferred: None })
    }

    pub(super) fn take_deferred(&mut self) -> Option<libc::seccomp_notif> {
        self.deferred.take()
    }

    /// Returns the next call, or `None` if the call was abandoned meanwhile.
    pub(super) fn receive(&self) -> Option<libc::seccomp_notif> {
        // SAFETY: the structure holds only integers, for which zero is valid. The kernel requires
        // the structure to be zeroed.
        let mut notification: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request writes a `seccomp_notif`.
        unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) }.ok()?;
        Some(notification)
    }

    pub(super) fn answer(&self, call_id: u64, answer: Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: call_id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Return(value)) => response.val = value,
            Ok(Answer::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Answer::Later) => return,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // The request fails if the caller has died.
        // SAFETY: this request reads a `seccomp_notif_resp`.
        let _ = unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Fails unless the caller still waits for the answer. The check has to follow any reading from
    /// the caller, because a dead caller's thread id may have passed to a process outside the
    /// sandbox.
    pub(super) fn check_caller_is_waiting(&self, mut call_id: u64) -> Result<()> {
        // SAFETY: this request reads one `u64`.
        match unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut call_id) } {
            Ok(_) => Ok(()),
            Err(_) => Err(Errno::SRCH),
        }
    }

    /// Copies a descriptor into the caller, and returns the answer that makes the copy the call's
    /// result. `flags` is either CLOEXEC or empty.
    pub(super) fn give_descriptor(
        &self,
        call_id: u64,
        descriptor: &OwnedFd,
        flags: OFlags,
    ) -> Result<Answer> {
        let mut request = libc::seccomp_notif_addfd {
            id: call_id,
            flags: 0,
            srcfd: descriptor.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: flags.bits(),
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        match unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) } {
            Ok(number_in_caller) => Ok(Answer::Return(number_in_caller)),
            Err(_) => Err(Errno::MFILE),
        }
    }

    /// # Safety
    ///
    /// `T` must be the type that the kernel reads or writes for `request`.
    unsafe fn ioctl<T>(&self, request: libc::Ioctl, value: &mut T) -> io::Result<i64> {
        // SAFETY: `value` is borrowed exclusively, and the caller promises that its type is right.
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
